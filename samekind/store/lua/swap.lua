-- Replace segments by one or by none, if nobody else has replaced any of them.
-- ARGV: the worker, the new segment's name and entry (or empty), rows erased, then the old names.
if ARGV[2] ~= '' and call('HEXISTS', key.manifest, ARGV[2]) == 1 then return 1 end
if is_buried(ARGV[1]) then return 0 end
-- A backup is copying the segments. Only an erasure cannot wait for it.
if ARGV[4] == '0' and number('watch_backup') > now_seconds() then return 0 end
for i = 5, #ARGV do
  if call('HEXISTS', key.manifest, ARGV[i]) == 0 then return 0 end
end

call('HDEL', key.manifest, unpack(ARGV, 5))
if ARGV[2] ~= '' then call('HSET', key.manifest, ARGV[2], ARGV[3]) end
local erased = tonumber(ARGV[4])
add('items', 0 - erased)
add('scored', 0 - erased)
return 1
