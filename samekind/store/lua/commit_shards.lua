-- Swap shards for the segment that now holds them, if the scorer still owns them all.
-- ARGV: the scorer, the segment's name and entry, rows, bytes, the summary (empty for shards that
-- were set aside), then the shards' ids. key.extra counts the rows of each scorer.
local scorer, rows = ARGV[1], tonumber(ARGV[4])
if call('HEXISTS', key.manifest, ARGV[2]) == 1 then return 1 end
if is_dead(scorer) or is_cleaned_up(ARGV[2]) then return 0 end
for i = 7, #ARGV do
  if #call('XPENDING', key.shards, 'scorers', ARGV[i], ARGV[i], 1, scorer) == 0 then return 0 end
end

call('HSET', key.manifest, ARGV[2], ARGV[3])
for i = 7, #ARGV do
  call('HDEL', key.payloads, call('XRANGE', key.shards, ARGV[i], ARGV[i])[1][2][2])
end
call('XACK', key.shards, 'scorers', unpack(ARGV, 7))
call('XDEL', key.shards, unpack(ARGV, 7))
-- XDEL only marks an entry. Trimming frees it, and nothing pending lies before the first one left.
local oldest = call('XRANGE', key.shards, '-', '+', 'COUNT', 1)[1]
call('XTRIM', key.shards, 'MINID', oldest and oldest[1] or string.format('%d', number('next_seq')))
call('HSET', key.state, 'archived_to', oldest and oldest[1]:match('%d+') or string.format('%d', number('next_seq')))
if oldest then call('HSET', key.state, 'waiting_since', oldest[2][4]) end
call('HDEL', key.state, 'fault_scoring')
call('HINCRBY', key.extra, scorer, rows)
add('scored', rows)
add('backlog_bytes', -tonumber(ARGV[5]))
if ARGV[6] == '' then
  add('set_aside', rows)
else
  call('RPUSH', key.summaries, ARGV[6])
  add('summaries', 1)
end
wake(LEARNERS)
return 1
