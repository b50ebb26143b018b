-- End a scan, with its task and its results. ARGV: its id.
drop_scans(function(_, id) return id == ARGV[1] end)
return 1
