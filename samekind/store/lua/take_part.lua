-- Give a scorer a part of the scan that has waited longest. Returns the scan's id, the part's
-- number and how often it has been tried, or nothing. ARGV: the scorer.
local scorer = ARGV[1]
if is_dead(scorer) then return {} end
drop_scans(is_abandoned)

local function free_part(scan)
  for part, lease in pairs(scan.leases) do
    if lease.scorer == scorer then return tonumber(part), lease.tries end
    if is_dead(lease.scorer) then return tonumber(part), lease.tries + 1 end
  end
  if scan.next < math.min(scan.parts, scan.offered) then return scan.next, 1 end
end

local chosen
for id, scan in pairs(all_scans()) do
  local part, tries = free_part(scan)
  if part and (not chosen or scan.taken_at < chosen.scan.taken_at) then
    chosen = {id = id, scan = scan, part = part, tries = tries}
  end
end
if not chosen then return {} end
local scan = chosen.scan
scan.leases[tostring(chosen.part)] = {scorer = scorer, tries = chosen.tries}
scan.next, scan.taken_at = math.max(scan.next, chosen.part + 1), now_seconds()
save_scan(chosen.id, scan)
return {chosen.id, chosen.part, chosen.tries}
