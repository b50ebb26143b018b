-- Queue a deletion for the learner. ARGV: the request as JSON.
call('RPUSH', key.erasures, ARGV[1])
wake(LEARNERS)
return 1
