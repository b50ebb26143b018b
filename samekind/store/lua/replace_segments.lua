-- Replace segments by one or by none, if nobody else has replaced any of them.
-- ARGV: the change as JSON (see Archive.swap), and a summary or nothing.
local change = cjson.decode(ARGV[1])
if change.name and call('HEXISTS', key.manifest, change.name) == 1 then return 1 end
if is_dead(change.worker) or (change.name and is_cleaned_up(change.name)) then return 0 end
-- A backup is copying the segments. Only an erasure cannot wait for it.
if not change.erased and number('wanted_backup') > now_seconds() then return 0 end
for _, name in ipairs(change.old) do
  if call('HEXISTS', key.manifest, name) == 0 then return 0 end
end

call('HDEL', key.manifest, unpack(change.old))
call('HDEL', key.damaged, unpack(change.old))
if change.name then call('HSET', key.manifest, change.name, change.entry) end
add('erasing_rows', change.erased or 0)
add('set_aside', change.set_aside)
add('set_aside_ended', 0 - change.set_aside)
if ARGV[2] ~= '' then
  call('HDEL', key.state, 'retries', 'retry_at')
  call('RPUSH', key.summaries, ARGV[2])
  add('summaries', 1)
  wake(LEARNERS)
end
return 1
