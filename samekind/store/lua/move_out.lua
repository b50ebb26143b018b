-- Give the project another folder of the archive. ARGV: the present one, the new one.
local folder = call('HGET', key.state, 'folder') or uid
if folder ~= ARGV[1] and folder ~= ARGV[2] then return 0 end
call('HSET', key.state, 'folder', ARGV[2])
return 1
