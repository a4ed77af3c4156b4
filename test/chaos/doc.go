// Package chaos tests the guarantees under faults, with real processes on hosts that are network namespaces. Each test
// makes them inside user, network, mount and pid namespaces of its own, so it changes nothing on the machine and leaves
// nothing if it is killed. These tests have the build tag integration, and need Linux, util-linux, iproute2, nftables and
// strace. Clocks are stepped only if the tag testclock is set too, and then only inside the processes.
//
// TestChaos keeps a site under load, strikes it with seeded faults, and has a checker compare what was acknowledged with
// the log and with what the minions did. Its flags are:
//
//	-faults N    how many; by default one of each main kind
//	-seed N      which faults, in what order and for how long; the processes' own timing is not repeated
//	-only RE     strike the masters only with the kinds of fault that match
//	-masters N   1, 3 or 5
//	-salt-minions N  how many simulated Salt minions join the four of Natron's
//	-takeover D  fail if a new leader's first commit takes longer
//	-load N      multiplies the load
//	-retention D how long the masters keep events; a member that is wiped later needs a checkpoint
//	-keep        keep the logs of a run that passes, as those of one that fails are
//
// TestNothingIsAcknowledgedBeforeItsSync looks at the order of system calls, which no kill can show: the kernel keeps
// what a dead process wrote and never synced.
//
// TestNoGeneratedInputStopsAMaster needs no tag and nothing but Go. It sends generated values through generated rules,
// orchestrations and returns to a master in its own process. With -rounds N it tries N seeds, from -seed on.
package chaos
