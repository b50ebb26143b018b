-- Note that an overview or a backup is wanted for a while. ARGV: what, and for how many seconds.
call('HSET', key.state, 'wanted_' .. ARGV[1], math.ceil(now_seconds()) + tonumber(ARGV[2]))
wake(LEARNERS)
return 1
