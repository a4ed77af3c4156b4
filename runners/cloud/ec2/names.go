package ec2

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// lookUpNames completes a request with the ids of the subnets and security groups that the options give by name.
func (d *Driver) lookUpNames(ctx context.Context, l *launch) (err error) {
	if len(l.interfaces) == 0 {
		l.input.SubnetId, l.input.SecurityGroupIds, err = d.networkIDs(ctx, l.Zone, l.withDefaults(networkInterface{}))
	}
	for i, n := range l.interfaces {
		if spec := &l.input.NetworkInterfaces[i]; err == nil && n.ID == nil {
			spec.SubnetId, spec.Groups, err = d.networkIDs(ctx, l.Zone, l.withDefaults(n))
		}
	}
	return err
}

// networkIDs returns the subnet and the security groups of a new interface. A group's name is unique only within a VPC.
func (d *Driver) networkIDs(ctx context.Context, zone string, n networkInterface) (subnetID *string, groupIDs []string, _ error) {
	subnetID, groupIDs = optional(n.Subnet), slices.Clone(n.Groups)
	byName := n.Subnet == "" && n.SubnetName != ""
	if !byName && len(n.GroupNames) == 0 {
		return subnetID, groupIDs, nil
	}
	subnet, err := d.subnet(ctx, zone, n)
	if err != nil {
		return nil, nil, err
	} else if byName {
		subnetID = subnet.SubnetId
	}
	for _, name := range n.GroupNames {
		id, err := d.groupID(ctx, aws.ToString(subnet.VpcId), name)
		if err != nil {
			return nil, nil, err
		} else if !slices.Contains(groupIDs, id) {
			groupIDs = append(groupIDs, id)
		}
	}
	return subnetID, groupIDs, nil
}

// subnet returns an interface's subnet, or any of the default VPC if it names none.
func (d *Driver) subnet(ctx context.Context, zone string, n networkInterface) (types.Subnet, error) {
	filters, meant := []types.Filter{filter("default-for-az", "true")}, "of the default VPC, in which to look for securitygroupname"
	if n.Subnet != "" {
		filters, meant = []types.Filter{filter("subnet-id", n.Subnet)}, n.Subnet
	} else if n.SubnetName != "" {
		filters, meant = []types.Filter{filter("tag:Name", n.SubnetName)}, fmt.Sprintf("named %q", n.SubnetName)
	}
	if zone != "" {
		filters, meant = append(filters, filter("availability-zone", zone)), meant+" in "+zone
	}
	found, err := all(func(token *string) ([]types.Subnet, *string, error) {
		out, err := d.describeSubnets(ctx, &sdk.DescribeSubnetsInput{Filters: filters, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Subnets, out.NextToken, nil
	})
	switch {
	case err != nil:
		return types.Subnet{}, err
	case len(found) == 0:
		return types.Subnet{}, fmt.Errorf("EC2 has no subnet %s", meant)
	case len(found) > 1 && n.SubnetName != "":
		return types.Subnet{}, fmt.Errorf("EC2 has %d subnets %s; choose one with subnetid or availability_zone", len(found), meant)
	}
	return found[0], nil
}

func (d *Driver) groupID(ctx context.Context, vpc, name string) (string, error) {
	// Without MaxResults there is one page.
	out, err := d.describeGroups(ctx, &sdk.DescribeSecurityGroupsInput{Filters: []types.Filter{filter("vpc-id", vpc), filter("group-name", name)}})
	if err != nil {
		return "", err
	}
	for _, group := range out.SecurityGroups {
		if aws.ToString(group.GroupName) == name { // a filter has wildcards
			return aws.ToString(group.GroupId), nil
		}
	}
	return "", fmt.Errorf("securitygroupname: %s has no security group named %q", vpc, name)
}
