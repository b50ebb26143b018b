-- Set a field of the state, if it has the expected value. ARGV: field, old, new.
if call('HGET', key.state, ARGV[1]) ~= ARGV[2] then return 0 end
call('HSET', key.state, ARGV[1], ARGV[3])
add('revision', 1)
wake(LEARNERS)
return 1
