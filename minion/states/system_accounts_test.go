package states_test

import "testing"

func TestFunctionsThatChangeAccounts(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"getent":  `grep -E "(^|:x:)${2:-.*}:" $1 || exit 2`,
		"useradd": `case "$*" in *ann) echo "user 'ann' already exists" >&2; exit 9 ;; esac`,
		"usermod": "", "userdel": "", "groupadd": "", "groupmod": "", "groupdel": "", "gpasswd": "",
	})
	f.Write("var/passwd", "ann:x:1000:100:Ann,12:/home/ann:/bin/bash\n")
	f.Write("var/group", "staff:x:100:\nops:x:200:ann\n")
	f.expectCalls(`
user.add bob 1001 staff ops,adm /srv/bob /bin/sh unique=False fullname=Bob workphone=12 => True
  useradd -m -u 1001 -o -g staff -G ops,adm -d /srv/bob -s /bin/sh -c Bob,,12 -- bob
user.add ops system=True createhome=False => True
  useradd -M -g 200 -r -- ops
user.add ann => "user.add: useradd exited with 9: user 'ann' already exists"
user.add bob fullname=a,b => 'user.add: fullname has a colon or a comma, which separate the fields of /etc/passwd'
user.delete ann remove=True force=True => True
  userdel -r -f -- ann
user.rename ann anna => True
  usermod -l anna -- ann
user.chuid ann 1005 => True
  usermod -u 1005 -- ann
user.chuid bob 1005 => 'user.chuid: the user bob does not exist'
user.chgid ann ops => True
  usermod -g ops -- ann
user.chshell ann /bin/sh => True
  usermod -s /bin/sh -- ann
user.chhome ann /srv/ann persist=True => True
  usermod -m -d /srv/ann -- ann
user.chgroups ann adm,ops append=True => True
  usermod -a -G adm,ops -- ann
user.chfullname ann Anna => True
  usermod -c Anna,12 -- ann
user.chroomnumber ann 13 => True
  usermod -c Ann,13 -- ann
user.chworkphone ann 1 => True
  usermod -c Ann,12,1 -- ann
user.chhomephone ann 2 => True
  usermod -c Ann,12,,2 -- ann
user.chother ann a,b => True
  usermod -c Ann,12,,,a,b -- ann
user.getent => [{'gid': 100, 'groups': ['ops', 'staff'], 'home': '/home/ann', 'name': 'ann', 'passwd': 'x', 'shell': '/bin/bash', 'uid': 1000, 'fullname': 'Ann', 'roomnumber': '12', 'workphone': '', 'homephone': '', 'other': ''}]
group.add crew 300 True non_unique=True => True
  groupadd -g 300 -o -r -- crew
group.chgid ops 201 => True
  groupmod -g 201 -- ops
group.adduser staff ann => True
  gpasswd -a ann -- staff
group.deluser ops ann => True
  gpasswd -d ann -- ops
group.deluser crew ann => 'group.deluser: the group crew does not exist'
group.members ops ann,bob => True
  gpasswd -M ann,bob -- ops
group.delete ops => True
  groupdel -- ops
`)
	for _, line := range []string{"user.chuid ann 1000", "user.chshell ann /bin/bash", "user.chfullname ann Ann", "group.deluser staff ann"} {
		f.expectCalls(line + " => True")
		f.ran(0, " -- ")
	}
}
