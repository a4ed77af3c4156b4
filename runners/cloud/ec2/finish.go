package ec2

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/natronhq/natron/runners/cloud/driver"
)

// The tags of an elastic address that the driver allocates.
const (
	// addressTag holds a label and a device index, by which a repeated creation finds the address.
	addressTag = "natron:address"
	// instanceTag and interfaceTag hold the ids of what it is for, by which Destroy does.
	instanceTag, interfaceTag = "natron:instance", "natron:interface"
)

// Finish implements driver.Finisher, with what RunInstances cannot do.
func (d *Driver) Finish(ctx context.Context, r driver.Request, node driver.Node) (driver.Node, error) {
	r.Options = r.Options.Clone()
	r.Options.Delete("userdata_file") // it has been sent, and need not be there any more
	l, err := read(r)
	if err != nil || len(l.interfaces)+len(l.volumeTags) == 0 {
		return node, err
	}
	for _, v := range l.attachments {
		if err := d.attach(ctx, node.ID, v); err != nil {
			return node, fmt.Errorf("volumes: %s: %w", v.ID, err)
		}
	}
	instance, err := d.instance(ctx, node.ID)
	if err != nil {
		return node, err
	}
	for device, tags := range l.volumeTags {
		if err := d.tagVolume(ctx, instance, device, tags); err != nil {
			return node, fmt.Errorf("the tags of %s: %w", device, err)
		}
	}
	for _, n := range l.interfaces {
		address, err := d.finishInterface(ctx, instance, n, r.Label)
		if err != nil {
			return node, fmt.Errorf("network_interfaces, DeviceIndex %d: %w", *n.Index.n, err)
		} else if address != nil && (*n.Index.n == 0 || instance.PublicIpAddress == nil) {
			instance.PublicIpAddress = address // EC2 may list the one that it replaces for a while
		}
	}
	return nodeOf(instance), nil
}

// attach returns once a volume is attached, so that a deploy script finds it.
func (d *Driver) attach(ctx context.Context, instance string, v volume) error {
	asked := false
	return d.await(ctx, "it to be attached", func() (bool, error) {
		out, err := d.describeVolumes(ctx, &sdk.DescribeVolumesInput{VolumeIds: []string{v.ID}})
		if err != nil {
			return false, err
		}
		for _, found := range out.Volumes {
			for _, a := range found.Attachments {
				if aws.ToString(a.InstanceId) == instance {
					return a.State == types.VolumeAttachmentStateAttached, nil
				}
			}
		}
		if asked {
			return false, nil
		}
		asked = true
		return false, send(ctx, d, d.attachVolume, &sdk.AttachVolumeInput{VolumeId: &v.ID, InstanceId: &instance, Device: &v.Device})
	})
}

func (d *Driver) tagVolume(ctx context.Context, instance types.Instance, device string, tags map[string]string) error {
	if len(tags) == 0 {
		return nil
	}
	for _, m := range instance.BlockDeviceMappings {
		if aws.ToString(m.DeviceName) == device && m.Ebs != nil {
			return d.tag(ctx, m.Ebs.VolumeId, tags)
		}
	}
	return fmt.Errorf("the instance %s has no volume there", aws.ToString(instance.InstanceId))
}

func (d *Driver) tag(ctx context.Context, id *string, tags map[string]string) error {
	return send(ctx, d, d.createTags, &sdk.CreateTagsInput{Resources: []string{aws.ToString(id)}, Tags: tagList(tags)})
}

// finishInterface returns the interface's elastic address, if it is to have one.
func (d *Driver) finishInterface(ctx context.Context, instance types.Instance, n networkInterface, label string) (_ *string, err error) {
	i := slices.IndexFunc(instance.NetworkInterfaces, func(have types.InstanceNetworkInterface) bool {
		return have.Attachment != nil && aws.ToInt32(have.Attachment.DeviceIndex) == *n.Index.n
	})
	if i < 0 {
		return nil, fmt.Errorf("the instance %s has no such interface", aws.ToString(instance.InstanceId))
	}
	id := instance.NetworkInterfaces[i].NetworkInterfaceId
	if n.Name != "" {
		err = d.tag(ctx, id, map[string]string{"Name": n.Name})
	}
	if err == nil && n.SourceDestCheck != nil {
		check := &types.AttributeBooleanValue{Value: n.SourceDestCheck}
		err = send(ctx, d, d.modifyInterface, &sdk.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: id, SourceDestCheck: check})
	}
	if err != nil || !n.AllocateEIP && n.AssociateEIP == "" {
		return nil, err
	}
	var address types.Address
	if n.AllocateEIP {
		address, err = d.ownAddress(ctx, fmt.Sprintf("%s/%d", label, *n.Index.n), instance, aws.ToString(id))
	} else {
		address, err = d.givenAddress(ctx, n.AssociateEIP)
	}
	if err == nil && aws.ToString(address.NetworkInterfaceId) != aws.ToString(id) {
		// By default EC2 would take the address away from whatever has it.
		input := &sdk.AssociateAddressInput{AllocationId: address.AllocationId, NetworkInterfaceId: id, AllowReassociation: new(false)}
		err = send(ctx, d, d.associateAddress, input)
	}
	return address.PublicIp, err
}

func (d *Driver) addresses(ctx context.Context, by types.Filter) ([]types.Address, error) {
	out, err := d.describeAddresses(ctx, &sdk.DescribeAddressesInput{Filters: []types.Filter{by}}) // it has no pages
	if err != nil {
		return nil, err
	}
	return out.Addresses, nil
}

func (d *Driver) givenAddress(ctx context.Context, allocation string) (types.Address, error) {
	found, err := d.addresses(ctx, filter("allocation-id", allocation))
	if err != nil {
		return types.Address{}, err
	} else if len(found) == 0 {
		return types.Address{}, fmt.Errorf("associate_eip: no elastic address has the allocation id %q", allocation)
	}
	return found[0], nil
}

// ownAddress finds or allocates an elastic address. AllocateAddress has no client token, so the address is tagged in that
// same request: if it ever takes effect twice, Destroy releases both.
func (d *Driver) ownAddress(ctx context.Context, key string, instance types.Instance, interfaceID string) (types.Address, error) {
	tags := map[string]string{
		"Name": tagOf(instance.Tags, "Name"), addressTag: key, instanceTag: aws.ToString(instance.InstanceId), interfaceTag: interfaceID,
	}
	found, err := d.addresses(ctx, filter("tag:"+addressTag, key))
	for _, address := range found { // they may have been those of an instance that this one replaces
		if err == nil {
			err = d.tag(ctx, address.AllocationId, tags)
		}
	}
	if err != nil {
		return types.Address{}, err
	} else if len(found) > 0 {
		return found[max(0, slices.IndexFunc(found, func(a types.Address) bool { return aws.ToString(a.NetworkInterfaceId) == interfaceID }))], nil
	}
	out, err := d.allocateAddress(ctx, &sdk.AllocateAddressInput{
		Domain: types.DomainTypeVpc, TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeElasticIp, Tags: tagList(tags)}},
	}, new(attempts).watch)
	if err != nil {
		return types.Address{}, err
	}
	return types.Address{AllocationId: out.AllocationId, PublicIp: out.PublicIp}, nil
}

// releaseAddresses gives back those that were allocated for an instance, except one that somebody has moved elsewhere.
func (d *Driver) releaseAddresses(ctx context.Context, instance string) error {
	found, err := d.addresses(ctx, filter("tag:"+instanceTag, instance))
	if hasCode(err, "UnauthorizedOperation") {
		return nil // none is allocated without this permission
	} else if err != nil {
		return fmt.Errorf("the instance is terminated, but its elastic addresses are unknown: %w", err)
	}
	for _, address := range found {
		if aws.ToString(address.AssociationId) != "" {
			user := aws.ToString(address.InstanceId)
			if aws.ToString(address.NetworkInterfaceId) != tagOf(address.Tags, interfaceTag) || user != "" && user != instance {
				continue
			}
			if _, err := d.disassociateAddress(ctx, &sdk.DisassociateAddressInput{AssociationId: address.AssociationId}); err != nil && !unknownID(err) {
				return err
			}
		}
		if _, err := d.releaseAddress(ctx, &sdk.ReleaseAddressInput{AllocationId: address.AllocationId}); err != nil && !unknownID(err) {
			return err
		}
	}
	return nil
}
