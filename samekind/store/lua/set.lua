-- Set a field of the state, if it has the expected value ('*' for any). ARGV: field, old, new.
if ARGV[2] ~= '*' and call('HGET', key.state, ARGV[1]) ~= ARGV[2] then return 0 end
call('HSET', key.state, ARGV[1], ARGV[3])
add('revision', 1)
wake(LEARNERS)
return 1
