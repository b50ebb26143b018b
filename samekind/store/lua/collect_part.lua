-- Hand over a part's result, and offer the parts that follow. Returns the result, 1 to wait for it,
-- or 0 if the caller must work it out. ARGV: the scan's id, the part's number, how many parts may
-- be done ahead, whether the caller can still wait.
local scan, part = load_scan(ARGV[1]), ARGV[2]
if not scan then return 0 end
local lease = scan.leases[part]
if lease and not is_dead(lease.scorer) and ARGV[4] == '1' then return 1 end
local result = call('HGET', key.scan_data, ARGV[1] .. ':' .. part)
call('HDEL', key.scan_data, ARGV[1] .. ':' .. part)
scan.leases[part], scan.slots[part] = nil, nil
scan.next, scan.offered = math.max(scan.next, part + 1), part + 1 + ARGV[3]
scan.collected_at = now_seconds()
save_scan(ARGV[1], scan)
wake(SCORERS)
return result or 0
