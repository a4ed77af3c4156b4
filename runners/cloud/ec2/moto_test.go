//go:build integration

package ec2_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/driver/drivertest"
	"github.com/natronhq/natron/runners/cloud/ec2"
	"github.com/natronhq/natron/runners/cloud/ec2/ec2test"
)

const region = "us-east-1"

type account struct {
	*ec2test.Server
	t *testing.T
	d *ec2.Driver
}

func TestAgainstMoto(t *testing.T) {
	server := ec2test.Start(t)
	for name, test := range map[string]func(account){
		"one instance": oneInstance, "failures": failures, "spent token": spentToken, "pages": pages, "late id": lateID,
		"request": wholeRequest, "addresses": addresses, "power": power, "credentials": credentials, "images": images,
		"names": names, "changed request": changedRequest,
	} {
		t.Run(name, func(t *testing.T) {
			a := account{Server: server, t: t}
			a.d = a.open("")
			a.Behave(0, 0)
			a.Requests("")
			test(a)
		})
	}
}

func (a account) open(options string) *ec2.Driver {
	d, err := ec2.Open(over(a.t, value.NewDict("id", ec2test.ID, "key", ec2test.Key, "endpoint", a.URL, "api_retry_wait", 0.001), options))
	must(a.t, err)
	return d
}

func (a account) try(name, options string) (driver.Node, error) {
	return a.d.Create(a.t.Context(), request(a.t, name, options), func() error { return nil })
}

func (a account) create(name, options string) driver.Node {
	a.t.Helper()
	node, err := a.try(name, options)
	if err == nil {
		node, err = a.d.Finish(a.t.Context(), request(a.t, name, options), node)
	}
	must(a.t, err)
	return node
}

func (a account) want(name string, ids ...string) {
	a.t.Helper()
	nodes, err := a.d.Find(a.t.Context(), name, request(a.t, name, "").Label)
	must(a.t, err)
	if !slices.EqualFunc(nodes, ids, func(n driver.Node, id string) bool { return n.ID == id }) {
		a.t.Fatalf("found %v, want %v", nodes, ids)
	}
}

func (a account) destroy(id string) {
	a.t.Helper()
	must(a.t, a.d.Destroy(a.t.Context(), id))
}

func oneInstance(a account) {
	a.Fail(
		ec2test.Fault{Action: "DescribeImages", Status: 503, Code: "RequestLimitExceeded"},
		ec2test.Fault{Action: "RunInstances", Status: 503, Code: "RequestLimitExceeded"},
		ec2test.Fault{Action: "RunInstances", Acts: true},
		ec2test.Fault{Action: "RunInstances", Status: 500, Code: "InternalError", Acts: true},
	)
	id := a.create("one", "").ID
	a.d = a.open("") // as after a crash
	a.create("one", "")
	a.create("one", "size: t3.large")
	a.want("one", id)
}

func failures(a account) {
	for _, c := range []struct {
		faults []ec2test.Fault
		unsure bool
	}{
		{[]ec2test.Fault{{Status: 400, Code: "InvalidKeyPair.NotFound"}}, false},
		{slices.Repeat([]ec2test.Fault{{Status: 503, Code: "RequestLimitExceeded"}}, 8), false},
		{slices.Repeat([]ec2test.Fault{{Status: 500, Code: "InsufficientInstanceCapacity"}}, 8), false},
		{slices.Repeat([]ec2test.Fault{{Status: 500, Code: "InternalError"}}, 8), true},
		{[]ec2test.Fault{{}, {Status: 403, Code: "UnauthorizedOperation"}}, true},
	} {
		for _, fault := range c.faults {
			fault.Action = "RunInstances"
			a.Fail(fault)
		}
		_, err := a.try("failing", "")
		wantError(a.t, err, c.faults[len(c.faults)-1].Code)
		if errors.As(err, new(*driver.Unsure)) != c.unsure {
			a.t.Errorf("%v: want unsure to be %v", err, c.unsure)
		}
	}
	a.want("failing")
}

func spentToken(a account) {
	for _, options := range []string{"", "", "size: t3.large"} {
		id := a.create("again", options).ID
		a.want("again", id)
		a.destroy(id)
		a.want("again")
		a.destroy(id)
	}
	a.destroy("i-0123456789abcdef0")
}

func pages(a account) {
	for i := range 5 {
		a.create(fmt.Sprint("page", i), "")
	}
	a.Behave(0, 2)
	nodes, err := a.d.List(a.t.Context())
	must(a.t, err)
	if found := slices.DeleteFunc(nodes, func(n driver.Node) bool { return !strings.HasPrefix(n.Name, "page") }); len(found) != 5 {
		a.t.Errorf("listed %v, want five", found)
	}
	if nodes, err := a.d.Find(a.t.Context(), "page?", ""); err != nil || nodes != nil {
		a.t.Errorf("a name with a wildcard found %v (%v)", nodes, err)
	}
}

func lateID(a account) {
	a.Behave(3, 0)
	a.Fail(ec2test.Fault{Action: "TerminateInstances", Status: 400, Code: "InvalidInstanceID.NotFound"})
	id := a.create("late", "").ID
	must(a.t, a.d.Lost(a.t.Context(), id))
	a.destroy(id)
	wantError(a.t, a.d.Lost(a.t.Context(), id), "is terminated: Client.UserInitiatedShutdown")
	a.want("late")
}

func wholeRequest(a account) {
	subnet := a.Ask(region, "Action=DescribeSubnets&Filter.1.Name=availability-zone&Filter.1.Value.1=us-east-1b", "subnetId")[0]
	group := a.Ask(region, "Action=DescribeSecurityGroups", "groupId")[0]
	old := a.Ask(region, "Action=CreateVolume&Size=1&AvailabilityZone=us-east-1b", "volumeId")[0]
	options := fmt.Sprintf(`availability_zone: us-east-1b, keyname: ops, subnetid: %s, securitygroupid: %s, userdata: hello,
tag: {team: web, cost: 010}, spot_config: {spot_price: 0.10, type: persistent, tag: {a: b}}, del_root_vol_on_destroy: True,
block_device_mappings: [{DeviceName: /dev/sdb, Ebs.VolumeSize: 2, Ebs: {VolumeType: gp3, DeleteOnTermination: True}}],
volumes: [{device: /dev/sdf, size: 3, tags: {use: data}}, {device: /dev/sdg, volume_id: %s}]`, subnet, group, old)
	node := a.create("whole", options)
	sent := a.Requests("RunInstances")[0]
	for key, want := range map[string]string{
		"Placement.AvailabilityZone": "us-east-1b", "KeyName": "ops", "SubnetId": subnet, "SecurityGroupId.1": group, "UserData": "aGVsbG8=",
		"TagSpecification.1.Tag.2.Value": "010", "TagSpecification.3.ResourceType": "spot-instances-request",
		"InstanceMarketOptions.SpotOptions.MaxPrice": "0.10", "InstanceMarketOptions.SpotOptions.InstanceInterruptionBehavior": "stop",
		"BlockDeviceMapping.1.Ebs.VolumeType": "gp3", "BlockDeviceMapping.2.Ebs.VolumeSize": "3",
		"BlockDeviceMapping.2.Ebs.DeleteOnTermination": "false",
		"BlockDeviceMapping.3.DeviceName":              "/dev/sda1", "BlockDeviceMapping.3.Ebs.DeleteOnTermination": "true",
	} {
		if sent.Get(key) != want {
			a.t.Errorf("%s is %q, want %q", key, sent.Get(key), want)
		}
	}
	a.create("whole", options)
	if attached := a.Ask(region, "Action=DescribeVolumes&VolumeId.1="+old, "instanceId"); !slices.Equal(attached, []string{node.ID}) {
		a.t.Errorf("the volume is attached to %v", attached)
	}
	a.destroy(node.ID)
	if kept := a.Ask(region, "Action=DescribeVolumes&Filter.1.Name=tag:use&Filter.1.Value.1=data", "size"); !slices.Equal(kept, []string{"3"}) {
		a.t.Errorf("the volumes that were kept have the sizes %v", kept)
	}
	for profile, key := range map[string]string{"web": "IamInstanceProfile.Name", "arn:aws:iam::1:instance-profile/web": "IamInstanceProfile.Arn"} {
		a.Fail(ec2test.Fault{Action: "RunInstances", Status: 400, Code: "InvalidParameterValue"})
		_, err := a.try("profile", "iam_profile: '"+profile+"'")
		wantError(a.t, err, "InvalidParameterValue")
		if sent := a.Requests("RunInstances"); sent[len(sent)-1].Get(key) != profile {
			a.t.Errorf("%s is not in %v", key, sent)
		}
	}
}

func addresses(a account) {
	subnet := a.Ask(region, "Action=DescribeSubnets", "subnetId")[0]
	given := a.Ask(region, "Action=AllocateAddress&Domain=vpc", "allocationId")[0]
	options := fmt.Sprintf(`subnetid: %s, network_interfaces: [{DeviceIndex: 0, allocate_new_eip: True, SourceDestCheck: False},
{DeviceIndex: 1, associate_eip: %s, Name: second}]`, subnet, given)
	node, err := a.try("eip", options)
	must(a.t, err)
	a.Fail(ec2test.Fault{Action: "AllocateAddress", Acts: true})
	_, err = a.d.Finish(a.t.Context(), request(a.t, "eip", options), node)
	wantError(a.t, err, "AllocateAddress")
	a.create("eip", options)
	node = a.create("eip", options)
	if ips := a.Ask(region, "Action=DescribeAddresses", "publicIp"); len(ips) != 2 || node.PublicIPs[0] != ips[1] {
		a.t.Errorf("the instance has %v, and the account %v", node.PublicIPs, ips)
	}
	a.destroy(node.ID)
	if left := a.Ask(region, "Action=DescribeAddresses", "allocationId"); !slices.Equal(left, []string{given}) {
		a.t.Errorf("the addresses %v are left, want %s", left, given)
	}
}

func power(a account) {
	id := a.create("power", "").ID
	drivertest.Power(a.t, a.d, "power", "running", "stopped")
	a.Requests("")
	a.Fail(ec2test.Fault{Action: "RebootInstances", Status: 503, Code: "RequestLimitExceeded"}, ec2test.Fault{Action: "RebootInstances", Acts: true})
	err := a.d.Power(a.t.Context(), id, driver.Reboot)
	if sent := len(a.Requests("RebootInstances")); !errors.As(err, new(*driver.Unsure)) || sent != 2 {
		a.t.Errorf("%d requests ended with %v", sent, err)
	}
	a.Fail(ec2test.Fault{Action: "StopInstances", Status: 500, Code: "InternalError"})
	must(a.t, a.d.Power(a.t.Context(), id, driver.Stop))
	a.destroy(id)
	wantError(a.t, a.d.Power(a.t.Context(), id, driver.Start), "is terminated")
}

func credentials(a account) {
	a.t.Setenv("AWS_ACCESS_KEY_ID", "AKIAOFTHEENVIRONMENT")
	a.t.Setenv("AWS_SECRET_ACCESS_KEY", "other")
	a.t.Setenv("AWS_ENDPOINT_URL_STS", a.URL)
	for options, want := range map[string]string{"": ec2test.ID, "id: , key: ": "AKIAOFTHE", "role_arn: 'arn:aws:iam::123456789012:role/ops'": "ASIA"} {
		_, err := a.open(options).Catalog(a.t.Context(), driver.Locations)
		must(a.t, err)
		if signer := a.Requests("DescribeRegions")[0].KeyID; !strings.HasPrefix(signer, want) {
			a.t.Errorf("with %q the request was signed by %s", options, signer)
		}
	}
	_, err := a.open("id: use-instance-role-credentials, key: use-instance-role-credentials").List(a.t.Context())
	wantError(a.t, err, "AWS_EC2_METADATA_DISABLED")
}

func images(a account) {
	source := a.create("source", "").ID
	own := a.Ask(region, "Action=CreateImage&Name=base-1&InstanceId="+source, "imageId")[0]
	if node := a.create("named", "image: base-*"); node.Image != own {
		a.t.Errorf("the image is %s, want %s", node.Image, own)
	}
	if sent := a.Requests("DescribeImages"); sent[len(sent)-1].Get("Filter.2.Value.1") != "available" {
		a.t.Errorf("an image in any state would do for %v", sent)
	}
	a.d = a.open("owner: '111111111111'")
	_, err := a.try("foreign", "image: base-*")
	wantError(a.t, err, "among those of 111111111111")
}

// changedRequest repeats a request with other options while EC2 does not list the first one's instance.
func changedRequest(a account) {
	a.Behave(3, 0)
	first := a.create("changed", "").ID
	a.create("changed", "size: t3.large")
	a.Behave(0, 0)
	a.want("changed", first)
}

func names(a account) {
	vpc := a.Ask(region, "Action=CreateVpc&CidrBlock=10.7.0.0/16", "vpcId")[0]
	subnets := map[string]string{}
	for i, zone := range []string{"us-east-1a", "us-east-1b"} {
		subnets[zone] = a.Ask(region, fmt.Sprintf("Action=CreateSubnet&VpcId=%s&CidrBlock=10.7.%d.0/24&AvailabilityZone=%s", vpc, i, zone), "subnetId")[0]
		a.Ask(region, "Action=CreateTags&Tag.1.Key=Name&Tag.1.Value=inner&ResourceId.1="+subnets[zone], "return")
	}
	const createGroup = "Action=CreateSecurityGroup&GroupName=web&GroupDescription=web"
	inDefaultVPC, group := a.Ask(region, createGroup, "groupId")[0], a.Ask(region, createGroup+"&VpcId="+vpc, "groupId")[0]
	const inner = "subnetname: inner, availability_zone: us-east-1b, securitygroupname: web"
	for i, c := range []struct{ options, prefix, subnet, group string }{
		{"securitygroupname: [web]", "", "", inDefaultVPC},
		{inner, "", subnets["us-east-1b"], group},
		{"subnetname: other, securitygroupname: web, subnetid: " + subnets["us-east-1a"], "", subnets["us-east-1a"], group},
		{inner + ", network_interfaces: [{DeviceIndex: 0}]", "NetworkInterface.1.", subnets["us-east-1b"], group},
	} {
		a.create(fmt.Sprint("names", i), c.options)
		if sent := a.Requests("RunInstances")[0]; sent.Get(c.prefix+"SubnetId") != c.subnet || sent.Get(c.prefix+"SecurityGroupId.1") != c.group {
			a.t.Errorf("with %s the request is %v", c.options, sent)
		}
	}
	for options, want := range map[string]string{
		"subnetname: inner":       `2 subnets named "inner"`,
		"securitygroupname: 'w*'": `no security group named "w*"`,
		"network_interfaces: [{DeviceIndex: 0, subnetname: outer}]": `no subnet named "outer"`,
	} {
		_, err := a.try("unnamed", options)
		wantError(a.t, err, want)
	}
	a.want("unnamed")
}
