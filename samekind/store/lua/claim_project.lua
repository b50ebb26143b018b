-- Become the project's one learner. Writes under any earlier epoch are refused from now on.
drop_scans(function(scan) return scan.kind == 'sweep' end)
add('unproven_starts', 1)
call('HSET', key.state, 'started_at', math.floor(now_seconds()))
return add('epoch', 1)
