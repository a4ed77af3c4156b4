package system

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVersionsRise(t *testing.T) {
	python := func(a, b string) int { return CompareDebian(debianOfPython(a), debianOfPython(b)) }
	for rising, compare := range map[string]func(a, b string) int{
		"1.0~~ 1.0~rc1 1.0 1.0-1 1.0-1ubuntu1 1.0-10 1.0a 1.0+dfsg 1.0.1 1.9 1.10 1:0.1": CompareDebian,
		"1.0~rc1-1 1.0-1 1.0-2.el9 1.0-10 1.0^git1-1 1.0.a-1 1.0.1-1 1.10-1 1:0.1-1":     CompareRPM,
		"1.0.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0.post1 1.0.1 1.10 1!0.1":                     python,
	} {
		versions := strings.Fields(rising)
		for i, a := range versions {
			for j, b := range versions {
				if got := compare(a, b); got != min(1, max(-1, i-j)) {
					t.Errorf("%s against %s is %d", a, b, got)
				}
			}
		}
	}
}

func TestConditions(t *testing.T) {
	for conditions, want := range map[string]bool{
		"": true, "1.4-2": true, "1.4": false, "1.4*": true, "1.5*": false, "2:1.4-2": true, "1:1.4-2": false,
		">=1.4, <2": true, ">1.4-2": false, "<=1.4-2": true, "!=1.4*": false, "==1.4-2": true,
	} {
		if satisfies("2:1.4-2", conditions, false, CompareDebian) != want {
			t.Errorf("%q: want %t", conditions, want)
		}
	}
	for conditions, want := range map[string]bool{"==1.4.2.0": true, "~=1.4.0": true, "~=1.3.0": false, "~=1.3": true, "==1.*": true, ">=1.4.2rc1,!=1.4.2": false} {
		if MeetsPython("1.4.2", conditions) != want {
			t.Errorf("Python's %q: want %t", conditions, want)
		}
	}
}

func TestHashPassword(t *testing.T) {
	// From openssl passwd.
	for _, hash := range []string{
		"$5$natronsalt$m.LvEYF7Dbo5U2BOFYxdFuKV3vgLD2BDJte8sSiEEU7",
		"$6$natronsalt$aoaXk4t8kmKmYhkX2ApJfyBD4AT1tY8L3T1XoOqXC0yXenV3z/tc/7Y1KKvl56pmUAHIHSXMbccUUI/WFm/oc0",
	} {
		if got := HashPassword("correct horse", hash); got != hash {
			t.Errorf("%s became %s", hash, got)
		}
		if got := HashPassword("another", hash); got == hash || HashPassword("another", got) != got {
			t.Errorf("another password gave %s", got)
		}
	}
}

func TestKeyring(t *testing.T) {
	binary := append([]byte{0x99}, bytes.Repeat([]byte("key"), 40)...)
	armoured, err := Keyring("a.asc", binary)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.NewReplacer("\n\n", "\r\nVersion: 1\r\n\r\n", armourEnd, "=AbCd\r\n"+armourEnd).Replace(string(armoured))
	if got, err := Keyring("a.gpg", []byte(text)); err != nil || !bytes.Equal(got, binary) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Keyring("a.gpg", []byte("<html>Not found</html>")); err == nil {
		t.Error("a web page was taken for a key")
	}
}

func TestUserFileFollowsOwnLinks(t *testing.T) {
	dir := t.TempDir()
	for name, target := range map[string]string{"relative": "real", "absolute": filepath.Join(dir, "relative"), "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	if err := (UserFile{Path: dir + "/absolute/sub/keys"}).Write(&Table{Lines: []string{"a"}}); err != nil {
		t.Fatal(err)
	}
	if data, err := os.ReadFile(dir + "/real/sub/keys"); string(data) != "a\n" {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := (UserFile{Path: dir + "/loop"}).Read(); err == nil {
		t.Error("a loop of links was read")
	}
}
