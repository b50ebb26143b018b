-- Store the working set in place of the summaries that made it.
-- ARGV: the epoch, how many summaries it reflects, the snapshot.
if is_fenced(ARGV[1]) then return 'fenced' end
call('SET', key.snapshot, ARGV[3])
call('LTRIM', key.summaries, tonumber(ARGV[2]) - number('snapshot_summaries'), -1)
call('HSET', key.state, 'snapshot_summaries', ARGV[2])
wake(SCORERS)
return 1
