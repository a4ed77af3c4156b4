package ec2

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
)

const (
	maxUserData = 16 << 10
	// labelTag holds a request's label.
	labelTag = "natron:label"
)

// launch is a machine's options, turned into one RunInstances request and what is left to do after it. New volumes and
// interfaces are part of the request, so that they exist only if the instance does.
type launch struct {
	Options
	name  string
	input sdk.RunInstancesInput

	interfaces []networkInterface
	// attachments are the volumes that exist already.
	attachments []volume
	// volumeTags are by device.
	volumeTags map[string]map[string]string
}

// Check implements driver.Driver.
func (*Driver) Check(r driver.Request) error {
	_, err := read(r)
	return err
}

// read asks nobody, so the request still lacks its image, its subnets and its security groups.
func read(r driver.Request) (*launch, error) {
	o, err := fn.Bind[Options](fn.Args{Keywords: r.Options})
	if err != nil {
		return nil, err
	}
	l := &launch{Options: o, name: r.Name, volumeTags: map[string]map[string]string{}, input: sdk.RunInstancesInput{
		MinCount: new(int32(1)), MaxCount: new(int32(1)), InstanceType: types.InstanceType(o.Size), KeyName: optional(o.KeyName),
		SecurityGroups: o.Groups, EbsOptimized: o.Optimized, DisableApiTermination: o.Protected,
	}}
	if o.Zone+o.Placement+o.Tenancy != "" {
		l.input.Placement = &types.Placement{AvailabilityZone: optional(o.Zone), GroupName: optional(o.Placement), Tenancy: types.Tenancy(o.Tenancy)}
	}
	if strings.HasPrefix(o.Profile, "arn:") {
		l.input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Arn: &o.Profile}
	} else if o.Profile != "" {
		l.input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &o.Profile}
	}
	return l, cmp.Or(l.readTags(r.Label), l.readUserData(), l.readSpot(), l.readInterfaces(), l.readMappings(), l.readVolumes())
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// tagList is sorted, since a request that is repeated must be the same.
func tagList(tags map[string]string) (list []types.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return list
}

func (l *launch) tag(resource types.ResourceType, tags map[string]string) {
	l.input.TagSpecifications = append(l.input.TagSpecifications, types.TagSpecification{ResourceType: resource, Tags: tagList(tags)})
}

func (l *launch) readTags(label string) error {
	tags, err := readTags("tag", l.Tags, map[string]string{labelTag: label})
	if err != nil {
		return err
	}
	tags["Name"] = l.name
	l.tag(types.ResourceTypeInstance, tags)
	l.tag(types.ResourceTypeVolume, map[string]string{"Name": l.name, labelTag: label})
	return nil
}

func (l *launch) readUserData() (err error) {
	data := []byte(l.UserData)
	if l.UserDataFile != "" {
		if data, err = os.ReadFile(l.UserDataFile); err != nil {
			return fmt.Errorf("userdata_file: %w", err)
		}
	}
	if len(data) > maxUserData {
		return fmt.Errorf("the user data has %d bytes, and EC2 takes %d", len(data), maxUserData)
	}
	l.input.UserData = optional(base64.StdEncoding.EncodeToString(data))
	return nil
}

func (l *launch) readSpot() error {
	if l.Spot == nil {
		return nil
	}
	s, err := fn.Bind[spot](fn.Args{Keywords: l.Spot})
	if err != nil {
		return fmt.Errorf("spot_config: %w", err)
	}
	market := &types.SpotMarketOptions{MaxPrice: s.Price, SpotInstanceType: types.SpotInstanceType(s.Type)}
	switch market.SpotInstanceType {
	case types.SpotInstanceTypeOneTime:
	case types.SpotInstanceTypePersistent: // RunInstances refuses one whose instance would be terminated
		market.InstanceInterruptionBehavior = types.InstanceInterruptionBehaviorStop
	default:
		return fmt.Errorf("spot_config: type is %q, want one-time or persistent", s.Type)
	}
	l.input.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot, SpotOptions: market}
	tags, err := readTags("spot_config", s.Tags, map[string]string{"Name": l.name})
	l.tag(types.ResourceTypeSpotInstancesRequest, tags)
	return err
}

// withDefaults gives a new interface the machine's subnet and security groups unless it has its own, since EC2 refuses
// them beside any interface.
func (l *launch) withDefaults(n networkInterface) networkInterface {
	if n.Subnet+n.SubnetName == "" {
		n.Subnet, n.SubnetName = l.Subnet, l.SubnetName
	}
	if len(n.Groups)+len(n.GroupNames) == 0 {
		n.Groups, n.GroupNames = l.GroupIDs, l.GroupNames
	}
	return n
}

func (l *launch) readInterfaces() (err error) {
	if l.interfaces, err = bindEach[networkInterface]("network_interfaces", l.Interfaces); err != nil {
		return err
	}
	if len(l.Groups) > 0 && (l.Subnet+l.SubnetName != "" || len(l.interfaces) > 0) {
		return errors.New("securitygroup does not go with a subnet or network_interfaces; use securitygroupid or securitygroupname")
	}
	taken := map[int32]bool{}
	for i, n := range l.interfaces {
		spec, err := l.interfaceOf(n)
		if err == nil && taken[*n.Index.n] {
			err = fmt.Errorf("DeviceIndex %d is given twice", *n.Index.n)
		}
		if err != nil {
			return fmt.Errorf("network_interfaces, item %d: %w", i+1, err)
		}
		taken[*n.Index.n] = true
		l.input.NetworkInterfaces = append(l.input.NetworkInterfaces, spec)
	}
	return nil
}

func (l *launch) interfaceOf(n networkInterface) (types.InstanceNetworkInterfaceSpecification, error) {
	spec := types.InstanceNetworkInterfaceSpecification{DeviceIndex: n.Index.n, NetworkInterfaceId: n.ID}
	remove := cmp.Or(n.Delete, n.DeleteInterface)
	switch {
	case n.AllocateEIP && n.AssociateEIP != "":
		return spec, errors.New("set associate_eip or allocate_new_eip, not both")
	case n.Public != nil && *n.Public && (n.ID != nil || len(l.interfaces) > 1):
		return spec, errors.New("EC2 takes AssociatePublicIpAddress only for a single, new interface; use allocate_new_eip")
	case n.ID != nil && remove != nil && *remove:
		return spec, errors.New("Natron lacks deleting an interface that it did not create")
	case n.ID != nil:
		return spec, nil
	}
	if len(l.interfaces) == 1 {
		spec.AssociatePublicIpAddress = n.Public
	}
	spec.Description = n.Description
	spec.PrivateIpAddress, spec.SecondaryPrivateIpAddressCount = n.Address, n.Secondaries.n
	spec.DeleteOnTermination = cmp.Or(remove, new(true))
	addresses, err := bindEach[privateAddress]("PrivateIpAddresses", n.Addresses)
	for _, a := range addresses {
		if a.Address != nil { // Salt's examples have {Primary: True} alone, for an address that EC2 chooses
			spec.PrivateIpAddresses = append(spec.PrivateIpAddresses, types.PrivateIpAddressSpecification{PrivateIpAddress: a.Address, Primary: a.Primary})
		} else if a.Primary == nil || !*a.Primary {
			return spec, errors.New("a secondary address lacks PrivateIpAddress; for any, use SecondaryPrivateIpAddressCount")
		}
	}
	return spec, err
}

func (l *launch) readMappings() error {
	mappings, err := bindEach[mapping]("block_device_mappings", l.Mappings)
	for _, m := range mappings {
		err = cmp.Or(err, l.addDevice("block_device_mappings", m))
	}
	return err
}

func (l *launch) readVolumes() error {
	volumes, err := bindEach[volume]("volumes", l.Volumes)
	for _, v := range volumes {
		switch {
		case v.ID != "":
			l.attachments = append(l.attachments, v)
			err = cmp.Or(err, l.claimDevice("volumes", v.Device, nil))
		case v.Snapshot == nil && v.Size.n == nil:
			return fmt.Errorf("volumes: %s needs volume_id, snapshot or size", v.Device)
		default:
			err = cmp.Or(err, l.addDevice("volumes", mapping{
				Device: v.Device, Size: v.Size, Type: v.Type, Snapshot: v.Snapshot, IOPS: v.IOPS, Throughput: v.Throughput,
				Encrypted: v.Encrypted, KMSKey: v.KMSKey, Delete: &l.DeleteAll, Tags: v.Tags,
			}))
		}
	}
	return err
}

// claimDevice refuses a device that is named twice, and keeps the tags of its volume.
func (l *launch) claimDevice(option, device string, tags *value.Dict) (err error) {
	if _, taken := l.volumeTags[device]; taken {
		return fmt.Errorf("%s: the device %s is given twice", option, device)
	}
	l.volumeTags[device], err = readTags(option, tags, map[string]string{})
	return err
}

func (l *launch) addDevice(option string, m mapping) error {
	device := types.BlockDeviceMapping{DeviceName: &m.Device, VirtualName: m.VirtualName}
	if m.NoDevice != nil {
		device.NoDevice = new("")
	}
	ebs := types.EbsBlockDevice{
		VolumeSize: m.Size.n, VolumeType: types.VolumeType(m.Type), SnapshotId: m.Snapshot, Iops: m.IOPS.n, Throughput: m.Throughput.n,
		Encrypted: m.Encrypted, KmsKeyId: m.KMSKey, DeleteOnTermination: m.Delete,
	}
	if ebs != (types.EbsBlockDevice{}) {
		device.Ebs = &ebs
	}
	if device.Ebs != nil || device.VirtualName != nil || device.NoDevice != nil { // otherwise it only tags a device of the image
		l.input.BlockDeviceMappings = append(l.input.BlockDeviceMappings, device)
	}
	return l.claimDevice(option, m.Device, m.Tags)
}

// useImage completes the request. Del_root_vol_on_destroy goes over the root device's own mapping.
func (l *launch) useImage(image types.Image) {
	l.input.ImageId = image.ImageId
	isRoot := func(m types.BlockDeviceMapping) bool {
		return m.Ebs != nil && m.DeviceName != nil && image.RootDeviceName != nil && *m.DeviceName == *image.RootDeviceName
	}
	inImage := slices.IndexFunc(image.BlockDeviceMappings, isRoot)
	if l.DeleteRoot == nil || inImage < 0 {
		return
	}
	if !slices.ContainsFunc(l.input.BlockDeviceMappings, isRoot) {
		ebs := &types.EbsBlockDevice{VolumeSize: image.BlockDeviceMappings[inImage].Ebs.VolumeSize}
		l.input.BlockDeviceMappings = append(l.input.BlockDeviceMappings, types.BlockDeviceMapping{DeviceName: image.RootDeviceName, Ebs: ebs})
	}
	l.input.BlockDeviceMappings[slices.IndexFunc(l.input.BlockDeviceMappings, isRoot)].Ebs.DeleteOnTermination = l.DeleteRoot
}
