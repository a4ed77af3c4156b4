package ec2_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/ec2"
	"github.com/natronhq/natron/runners/cloud/ec2/ec2test"
)

func TestMain(m *testing.M) {
	ec2test.Isolate()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

// over returns defaults with the entries of a YAML flow map over them.
func over(t *testing.T, defaults *value.Dict, entries string) *value.Dict {
	t.Helper()
	parsed, err := yaml.Parse("options", "{"+entries+"}")
	must(t, err)
	defaults.Update(parsed.(*value.Dict))
	return defaults
}

func request(t *testing.T, name, options string) driver.Request {
	return driver.Request{Name: name, Label: "natron:" + t.Name()[max(0, len(t.Name())-20):] + name,
		Options: over(t, value.NewDict("size", "t3.micro", "image", ec2test.Image), options)}
}

func TestWrongOptions(t *testing.T) {
	for options, want := range map[string]string{
		"size: ":                  `"size" is None`,
		"ssm_document: a":         "ssm_document",
		"userdata_file: /no/such": "userdata_file",
		"userdata: " + strings.Repeat("x", 16385):                        "EC2 takes 16384",
		"tag: {'natron:label': a}":                                       "reserved prefix",
		"tag: {a: [b]}":                                                  "the tag a is a list",
		"spot_config: {type: often}":                                     "want one-time or persistent",
		"spot_config: {price: 1}":                                        "price",
		"securitygroup: a, subnetid: b":                                  "use securitygroupid",
		"volumes: [{device: a}]":                                         "needs volume_id, snapshot or size",
		"volumes: [{size: 1}]":                                           `item 1: the argument "device" is missing`,
		"volumes: [{device: a, size: 4294967297}]":                       "want a whole number",
		"volumes: [{device: a, size: 1}, {device: a, volume_id: b}]":     "given twice",
		"block_device_mappings: [{DeviceName: a, Ebs: {VolumeSise: 1}}]": "Ebs.VolumeSise",
		"network_interfaces: [{SubnetId: a}]":                            "DeviceIndex",
		"network_interfaces: [{DeviceIndex: 0}, {DeviceIndex: 0}]":       "given twice",
		"network_interfaces: [{DeviceIndex: 0, allocate_new_eips: 1}]":   "allocate_new_eips",
		"network_interfaces: [{DeviceIndex: 0, AssociatePublicIpAddress: True}, {DeviceIndex: 1}]": "single, new interface",
	} {
		wantError(t, new(ec2.Driver).Check(request(t, "web", options)), want)
	}
}

func TestWrongAccounts(t *testing.T) {
	for options, want := range map[string]string{
		"id: a":                          "both id and key",
		"endpoint: 'http://ec2.invalid'": "endpoint must be",
		"service_url: ec2.invalid":       "service_url",
	} {
		_, err := ec2.Open(over(t, value.NewDict(), options))
		wantError(t, err, want)
	}
}
