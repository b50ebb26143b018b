-- Someone wants results, so a learner that has let the stream outgrow its working set catches up.
request_refresh()
return 1
