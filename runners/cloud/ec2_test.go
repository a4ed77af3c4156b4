//go:build integration

package cloud_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/host/ssh/sshdtest"
	"github.com/natronhq/natron/runners/cloud/ec2/ec2test"
)

func init() {
	ec2test.Isolate()
	_ = os.Setenv("EC2_TEST_KEY", ec2test.Key)
}

// onEC2 returns a running site with the provider and the profile aws, whose machines are behind OpenSSH's server.
func onEC2(t *testing.T) (*site, *ec2test.Server) {
	s := running(t)
	moto := ec2test.Start(t)
	gateway := strings.ReplaceAll(sshdtest.GatewayOptions(sshdtest.StartBastion(t)), "\n", ", ")
	s.write("cloud.providers.d/aws.conf", fmt.Sprintf(`aws: {driver: ec2, id: %s, key: 'sdb://osenv/EC2_TEST_KEY', endpoint: '%s', api_retry_wait: 0.01, %s
  keyname: ops, private_key: $KEY, key_filename: , ssh_username: root, ssh_interface: private_ips, minion: {grains: {site: aws}}}`,
		ec2test.ID, moto.URL, gateway))
	s.write("cloud.profiles.d/aws.conf", "aws: {extends: ocean, provider: aws, size: t3.micro, image: "+ec2test.Image+"}")
	return s, moto
}

func TestEC2Contract(t *testing.T) {
	s, moto := onEC2(t)
	contract(s, "aws", "ec2")
	moto.WantInstances("us-east-1", 3, 2)

	// An id that is unknown at first, in a region that is not the provider's.
	moto.Behave(4, 1)
	moto.Fail(ec2test.Fault{Action: "RunInstances", Acts: true})
	far := []string{"salt-cloud", "-p", "aws", "far", "--no-deploy", "network_interfaces=[{DeviceIndex: 0, allocate_new_eip: True}]"}
	created := s.ok(append(far, "location=eu-west-1")...)
	created.has(moto.Ask("eu-west-1", "Action=DescribeAddresses", "publicIp")[0])
	s.fails(far...).has("is in eu-west-1")
	s.ok("salt-cloud", "-F").has(`"far"`, `"web"`, `"web2"`, `"instanceId"`)
	s.ok("salt-cloud", "-a", "stop", "far", "-y")
	moto.WantInstances("eu-west-1", 1, 0)
	s.ok("salt-cloud", "-d", "-y", "far")
	if left := moto.Ask("eu-west-1", "Action=DescribeAddresses", "publicIp"); left != nil {
		t.Errorf("the addresses %v are left", left)
	}

	// The region of the file cloud counts for a machine that this master did not create, too.
	moto.Ask("eu-west-2", "Action=RunInstances&MinCount=1&MaxCount=1&TagSpecification.1.ResourceType=instance"+
		"&TagSpecification.1.Tag.1.Key=Name&TagSpecification.1.Tag.1.Value=old&ImageId="+ec2test.Image, "instanceId")
	s.write("cloud", siteFiles["cloud"]+"location: eu-west-2\n")
	s.ok("salt-cloud", "-d", "-y", "old")
	moto.WantInstances("eu-west-2", 1, 0)
	s.write("cloud", siteFiles["cloud"])

	s.ok("salt-cloud", "-p", "aws", "new", "--test").has("t3.micro").lacks(ec2test.ID, ec2test.Key)
	s.ok("salt-cloud", "--list-providers").has("aws").lacks(ec2test.ID, ec2test.Key)
	s.eventsUpTo("salt/cloud/far/destroyed").lacks(ec2test.ID, ec2test.Key)
	must(t, filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() || entry.Name() == "aws.conf" {
			return nil
		}
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(ec2test.ID)) || bytes.Contains(text, []byte(ec2test.Key)) {
			t.Errorf("%s holds the access key", path)
		}
		return nil
	}))

	// Without ssh_username the usual users are tried. This machine has one of them, whose shell only gives its name.
	machine := sshdtest.Start(t, `printf '#!/bin/sh\necho this is $USER >&2; exit 1' >/opt/shell; chmod +x /opt/shell
useradd -m -p '*' -s /opt/shell bitnami; chmod a+x "$DIR" "$DIR/.."; chmod a+r "$DIR/authorized_keys"`)
	s.fails("salt-cloud", "-p", "aws", "user", "ssh_username=None", "sudo=False", fmt.Sprint("ssh_port=", machine.Port), "private_key="+machine.Keys[0]).
		has("this is bitnami")
	s.fails("salt-cloud", "-p", "aws", "user", "ssh_username=[nobody1, nobody2]", "wait_for_passwd_maxtries=1", fmt.Sprint("ssh_port=", machine.Port)).
		has("nobody1, nobody2 were tried")
}

func TestEC2MasterKilledAtEachPhase(t *testing.T) {
	s, moto := onEC2(t)
	// A request that a crash cut off is repeated without waiting for create_settle_time.
	killAtEachPhase(s, "aws", "86400", func(names ...string) { moto.WantInstances("us-east-1", 20, len(names)) })
	if left := moto.Ask("us-east-1", "Action=DescribeVolumes&Filter.1.Name=tag-key&Filter.1.Value.1=natron:label", "volumeId"); left != nil {
		t.Errorf("the volumes %v are left", left)
	}
}
