-- Note that a segment is damaged, unless it has left the manifest, or that it is whole again.
-- ARGV: its name, and what to show or nothing.
if ARGV[2] == '' then
  if call('HDEL', key.damaged, ARGV[1]) == 1 then add('archive_changes', 1) end
  return 1
end
if call('HEXISTS', key.manifest, ARGV[1]) == 0 then return 0 end
if call('HSET', key.damaged, ARGV[1], ARGV[2]) == 1 then add('archive_changes', 1) end
return 1
