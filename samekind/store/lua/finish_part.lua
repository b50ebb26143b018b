-- End a part, if it is still this scorer's and its scan has not been dropped.
-- ARGV: the scan's id, the part's number, the scorer, the result's slot, the result or nothing.
local scan = load_scan(ARGV[1])
local lease = scan and scan.leases[ARGV[2]]
if not lease or lease.scorer ~= ARGV[3] then return 0 end
scan.leases[ARGV[2]], scan.done = nil, scan.done + 1
if ARGV[5] ~= '' then
  scan.slots[ARGV[4]] = true
  call('HSET', key.scan_data, ARGV[1] .. ':' .. ARGV[4], ARGV[5])
end
save_scan(ARGV[1], scan)
if scan.kind == 'sweep' then wake(LEARNERS) end
return 1
