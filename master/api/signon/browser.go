package signon

import (
	"os"
	"os/exec"
	"runtime"
)

// OpenBrowser shows an address in the program that $BROWSER names, or else in the desktop's browser. It fails where there is no desktop.
func OpenBrowser(address string) error {
	var command *exec.Cmd
	switch chosen := os.Getenv("BROWSER"); {
	case chosen != "":
		command = exec.Command(chosen, address)
	case os.Getenv("SSH_CONNECTION") != "":
		return errNoBrowser
	case runtime.GOOS == "darwin":
		command = exec.Command("open", address)
	case runtime.GOOS == "windows":
		command = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		command = exec.Command("xdg-open", address)
	default:
		return errNoBrowser
	}
	if err := command.Start(); err != nil {
		return err
	}
	go command.Wait() //nolint:errcheck // a browser may stay open for long
	return nil
}
