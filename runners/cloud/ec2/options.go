package ec2

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Options are those of a machine that this driver reads.
type Options struct {
	Size         string        `arg:"size,required" doc:"The instance type."`
	Image        string        `arg:"image,required" doc:"An AMI's id, or a name with wildcards, which means the newest such image of owner."`
	Location     string        `arg:"location" default:"us-east-1" doc:"The region."`
	Zone         string        `arg:"availability_zone" doc:"The zone."`
	KeyName      string        `arg:"keyname" doc:"The key pair to put on the instance."`
	Subnet       string        `arg:"subnetid" doc:"The subnet."`
	SubnetName   string        `arg:"subnetname" doc:"The subnet by its tag Name, if there is no subnetid."`
	GroupNames   []string      `arg:"securitygroupname" doc:"Further security groups of the subnet's VPC, by name."`
	GroupIDs     fn.Names      `arg:"securitygroupid" doc:"Security groups, by id."`
	Groups       []string      `arg:"securitygroup" doc:"Security groups of the default VPC, by name."`
	Interfaces   []*value.Dict `arg:"network_interfaces" doc:"Network interfaces."`
	Profile      string        `arg:"iam_profile" doc:"An instance profile's name or ARN."`
	Mappings     []*value.Dict `arg:"block_device_mappings" doc:"Block devices, with the keys of EC2's API."`
	Volumes      []*value.Dict `arg:"volumes" doc:"EBS volumes to create or attach."`
	DeleteRoot   *bool         `arg:"del_root_vol_on_destroy" doc:"Delete the root volume with the instance. The default is the image's."`
	DeleteAll    bool          `arg:"del_all_vols_on_destroy" doc:"Delete what volumes has created with the instance."`
	Tags         *value.Dict   `arg:"tag" doc:"Further tags."`
	Spot         *value.Dict   `arg:"spot_config" doc:"Ask for a spot instance: spot_price, type and tag."`
	UserData     string        `arg:"userdata" doc:"Text for cloud-init."`
	UserDataFile string        `arg:"userdata_file" doc:"A file on the master, in its place."`
	Optimized    *bool         `arg:"ebs_optimized" doc:"Optimize the instance for EBS."`
	Tenancy      string        `arg:"tenancy" doc:"default, dedicated or host."`
	Placement    string        `arg:"placementgroup" doc:"A placement group."`
	Protected    *bool         `arg:"termination_protection" doc:"Have EC2 refuse to terminate the instance."`
	Rest         *value.Dict   `arg:"**" doc:"Options that do not depend on the driver."`
	_            fn.Lacks      `arg:"userdata_template,ssm_document,instance_id,min_instance,max_instance"`
}

// networkInterface is an item of network_interfaces.
type networkInterface struct {
	Index           count         `arg:"DeviceIndex,required"`
	ID              *string       `arg:"NetworkInterfaceId"`
	Subnet          string        `arg:"SubnetId"`
	Groups          fn.Names      `arg:"SecurityGroupId"`
	SubnetName      string        `arg:"subnetname"`
	GroupNames      []string      `arg:"securitygroupname"`
	Description     *string       `arg:"Description"`
	Name            string        `arg:"Name"`
	Address         *string       `arg:"PrivateIpAddress"`
	Addresses       []*value.Dict `arg:"PrivateIpAddresses"`
	Secondaries     count         `arg:"SecondaryPrivateIpAddressCount"`
	Public          *bool         `arg:"AssociatePublicIpAddress"`
	Delete          *bool         `arg:"DeleteOnTermination"`
	DeleteInterface *bool         `arg:"delete_interface_on_terminate"`
	SourceDestCheck *bool         `arg:"SourceDestCheck"`
	AssociateEIP    string        `arg:"associate_eip"`
	AllocateEIP     bool          `arg:"allocate_new_eip"`
	_               fn.Lacks      `arg:"allocate_new_eips"`
}

// privateAddress is an item of PrivateIpAddresses.
type privateAddress struct {
	Address *string `arg:"PrivateIpAddress"`
	Primary *bool   `arg:"Primary"`
}

// mapping is an item of block_device_mappings.
type mapping struct {
	Device      string      `arg:"DeviceName,required"`
	VirtualName *string     `arg:"VirtualName"`
	NoDevice    *string     `arg:"NoDevice"`
	Size        count       `arg:"Ebs.VolumeSize"`
	Type        string      `arg:"Ebs.VolumeType"`
	Snapshot    *string     `arg:"Ebs.SnapshotId"`
	IOPS        count       `arg:"Ebs.Iops"`
	Throughput  count       `arg:"Ebs.Throughput"`
	Encrypted   *bool       `arg:"Ebs.Encrypted"`
	KMSKey      *string     `arg:"Ebs.KmsKeyId"`
	Delete      *bool       `arg:"Ebs.DeleteOnTermination"`
	Tags        *value.Dict `arg:"tag"`
}

// volume is an item of volumes.
type volume struct {
	Device     string      `arg:"device,required"`
	ID         string      `arg:"volume_id"`
	Snapshot   *string     `arg:"snapshot"`
	Size       count       `arg:"size"`
	Type       string      `arg:"type"`
	IOPS       count       `arg:"iops"`
	Throughput count       `arg:"throughput"`
	Encrypted  *bool       `arg:"encrypted"`
	KMSKey     *string     `arg:"kmskeyid"`
	Tags       *value.Dict `arg:"tags"`
}

// spot is spot_config.
type spot struct {
	Price *string     `arg:"spot_price"`
	Type  string      `arg:"type" default:"one-time"`
	Tags  *value.Dict `arg:"tag"`
}

// count is a number as the SDK takes it: nil if it was not given.
type count struct{ n *int32 }

// SetArg implements fn.Setter.
func (c *count) SetArg(e value.Entry) error {
	n, err := fn.Convert[int64](e.Value)
	if err != nil || n < 0 || n > math.MaxInt32 {
		return errors.New("want a whole number from 0 to 2147483647")
	}
	c.n = new(int32(n))
	return nil
}

// bindEach reads the items of an option. As in Salt, {Ebs: {Iops: 1}} is the same as {Ebs.Iops: 1}.
func bindEach[T any](option string, items []*value.Dict) ([]T, error) {
	bound := make([]T, len(items))
	for i, item := range items {
		item = item.Clone()
		if ebs := item.Dict("Ebs"); ebs != nil {
			item.Delete("Ebs")
			for key, v := range ebs.All() {
				item.Set("Ebs."+value.Str(key), v)
			}
		}
		var err error
		if bound[i], err = fn.Bind[T](fn.Args{Keywords: item}); err != nil {
			return nil, fmt.Errorf("%s, item %d: %w", option, i+1, err)
		}
	}
	return bound, nil
}

// readTags returns the tags of an option, over some defaults.
func readTags(option string, given *value.Dict, defaults map[string]string) (map[string]string, error) {
	for _, e := range given.Entries() {
		key := value.Str(e.Key)
		var text fn.Text
		if strings.HasPrefix(key, "natron:") || strings.HasPrefix(key, "aws:") {
			return nil, fmt.Errorf("%s: the tag %s has a reserved prefix", option, key)
		} else if err := text.SetArg(e); err != nil {
			return nil, fmt.Errorf("%s: the tag %s is a %s, %w", option, key, value.TypeName(e.Value), err)
		}
		defaults[key] = text.String()
	}
	return defaults, nil
}
