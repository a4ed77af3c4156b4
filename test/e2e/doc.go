// Package e2e tests the commands as users run them, with real processes on loopback. Each folder of testdata is a
// subtest of TestScripts, and each file in it a script for github.com/rogpeppe/go-internal/testscript.
//
// A script starts with a master configured in $WORK/etc (id hq, auto_accept on, roots $WORK/srv/salt and
// $WORK/srv/pillar), a masterless minion "solo" beside it, and an empty $WORK/out. Drop-ins go in etc/master.d,
// etc/minion.d and ID/etc/minion.d. $WORK and $PORT in the script's files are replaced. Beside natron and Salt's
// command names, which need no "exec", there are:
//
//	start NAME...            start the master ("master"), an independent one ("master2" on 127.0.0.2, and so on)
//	                         or minions, and wait until each answers
//	spawn NAME...            start them, and do not wait; each logs to $WORK/NAME.log
//	halt NAME                SIGTERM, and wait ("stop" is testscript's own, and ends a script as passed)
//	crash NAME               SIGKILL to it and its process group
//	on ID COMMAND...         run a command with that minion's configuration
//	await REGEXP COMMAND...  repeat a command until its standard output matches; "stdout" can then check more
//
// The scripts in testdata/docs run the examples of the manual. PAGE is a file of docs/ without its ending. In what is
// taken from it, /etc/salt becomes $WORK/etc, and other paths below /etc, /srv and /usr/local move below $WORK.
//
//	example PAGE TEXT FILE   write the one fenced block that holds TEXT to a file
//	typed PAGE TEXT          give sh the command lines that hold TEXT
package e2e
