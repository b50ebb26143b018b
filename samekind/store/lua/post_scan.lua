-- Offer a scan's parts to the scorers, unless an erasure has ended since its model was read.
-- ARGV: its id, its record as JSON, its task, the last erasure's ticket, and for a sweep the epoch.
if ARGV[5] ~= '' and is_fenced(ARGV[5]) then return 'fenced' end
if number('scrub_ticket') ~= tonumber(ARGV[4]) then return 0 end
if call('HEXISTS', key.scans, ARGV[1]) == 1 then return 1 end
drop_scans(is_abandoned)
local scan = cjson.decode(ARGV[2])
scan.collected_at = now_seconds()
call('HSET', key.scan_data, ARGV[1] .. ':task', ARGV[3])
save_scan(ARGV[1], scan)
call('HSET', key.state, 'scans', call('HLEN', key.scans))
wake(SCORERS)
return 1
