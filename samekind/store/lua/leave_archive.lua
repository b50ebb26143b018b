-- Hand an erasure on to the learner, now that no segment has its rows. ARGV: its receipt.
call('HSET', key.state, 'erased_from_archive', ARGV[1])
add('archive_changes', 1)
wake(LEARNERS)
return 1
