//go:build unix

package modules

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// isolate gives a command a process group, so that its children are killed with it, and its user and group.
func isolate(cmd *exec.Cmd, userName, groupName string) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if userName == "" && groupName == "" {
		return nil
	}
	account, err := runAsAccount(userName)
	if err != nil {
		return err
	}
	gid := account.Gid
	if groupName != "" {
		group, err := user.LookupGroup(groupName)
		if err != nil {
			return err
		}
		gid = group.Gid
	}
	cmd.Env = append(cmd.Env, "HOME="+account.HomeDir, "USER="+account.Username, "LOGNAME="+account.Username)
	if account.Uid == strconv.Itoa(os.Geteuid()) && gid == strconv.Itoa(os.Getegid()) {
		return nil
	}
	groups, err := account.GroupIds()
	var ids []uint32
	for _, text := range append([]string{account.Uid, gid}, groups...) {
		id, bad := strconv.ParseUint(text, 10, 32)
		ids, err = append(ids, uint32(id)), errors.Join(err, bad)
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	return err
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}
