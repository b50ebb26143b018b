-- Someone waits for results, so the learner does not put them off for their cost.
-- ARGV: the answers, summaries and revisions that they must reflect.
for i, field in ipairs({'awaited_log', 'awaited_summaries', 'awaited_revision'}) do
  if number(field) < tonumber(ARGV[i]) then call('HSET', key.state, field, ARGV[i]) end
end
wake(LEARNERS)
return 1
