-- Publish the learner's results. ARGV: the epoch, how many answers, summaries and revisions they
-- reflect, the model (empty for none), the view and the report.
if is_fenced(ARGV[1]) then return 'fenced' end
call('HSET', key.results, 'version', add('version', 1), 'model', ARGV[5], 'view', ARGV[6], 'report', ARGV[7])
call('HSET', key.state, 'published_log', ARGV[2], 'published_summaries', ARGV[3], 'published_revision', ARGV[4])
return 1
