-- Have the learner publish an overview for the next few seconds. ARGV: what is wanted.
call('HSET', key.state, 'watch_' .. ARGV[1], math.ceil(now_seconds()) + 5)
wake(LEARNERS)
return 1
