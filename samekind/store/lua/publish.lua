-- Publish the learner's results. ARGV: the epoch, how many answers, summaries and revisions they
-- reflect, a point of the quality history (or two empty values), then each part's name and value.
if is_fenced(ARGV[1]) then return 'fenced' end
call('DEL', key.results)
call('HSET', key.results, unpack(ARGV, 7))
if ARGV[5] ~= '' then call('HSET', key.history, ARGV[5], ARGV[6]) end
add('version', 1)
call('HSET', key.state, 'published_at', math.floor(now_seconds()))
call('HSET', key.state, 'published_log', ARGV[2], 'published_summaries', ARGV[3], 'published_revision', ARGV[4])
return 1
