package ec2

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
)

// sizesPerPage is the most that DescribeInstanceTypes allows.
const sizesPerPage = 100

// Catalog implements driver.Driver.
func (d *Driver) Catalog(ctx context.Context, what driver.Catalog) (*value.Dict, error) {
	switch what {
	case driver.Sizes:
		sizes, err := all(func(token *string) ([]types.InstanceTypeInfo, *string, error) {
			out, err := d.describeTypes(ctx, &sdk.DescribeInstanceTypesInput{MaxResults: new(int32(sizesPerPage)), NextToken: token})
			if err != nil {
				return nil, nil, err
			}
			return out.InstanceTypes, out.NextToken, nil
		})
		return catalog(sizes, func(s types.InstanceTypeInfo) string { return string(s.InstanceType) }), err
	case driver.Images:
		images, err := d.images(ctx, sdk.DescribeImagesInput{Owners: d.owners, MaxResults: new(int32(pageSize))})
		return catalog(images, func(i types.Image) string { return aws.ToString(i.ImageId) }), err
	}
	out, err := d.describeRegions(ctx, &sdk.DescribeRegionsInput{})
	if err != nil {
		return nil, err
	}
	return catalog(out.Regions, func(r types.Region) string { return aws.ToString(r.RegionName) }), nil
}

func catalog[T any](items []T, nameOf func(T) string) *value.Dict {
	byName := value.NewDict()
	for _, item := range items {
		byName.Set(nameOf(item), fields(item))
	}
	return byName
}

func (d *Driver) images(ctx context.Context, input sdk.DescribeImagesInput) ([]types.Image, error) {
	return all(func(token *string) ([]types.Image, *string, error) {
		input.NextToken = token
		out, err := d.describeImages(ctx, &input)
		if err != nil {
			return nil, nil, err
		}
		return out.Images, out.NextToken, nil
	})
}

// image returns the image with an id, or the newest with a name. Anybody can publish an image under any name, so a name
// is looked up among those of the provider's owners alone.
func (d *Driver) image(ctx context.Context, name string) (types.Image, error) {
	input, among := sdk.DescribeImagesInput{ImageIds: []string{name}}, ""
	if !strings.HasPrefix(name, "ami-") {
		filters := []types.Filter{filter("name", name), filter("state", "available")} // the newest may be pending, or have failed
		input = sdk.DescribeImagesInput{Owners: d.owners, Filters: filters, MaxResults: new(int32(pageSize))}
		among = fmt.Sprintf(" among those of %s; the provider's option owner says whose count", strings.Join(d.owners, ", "))
	}
	images, err := d.images(ctx, input)
	if err != nil {
		return types.Image{}, err
	} else if len(images) == 0 {
		return types.Image{}, fmt.Errorf("EC2 has no image %q%s", name, among)
	}
	return slices.MaxFunc(images, func(a, b types.Image) int {
		return cmp.Or(cmp.Compare(aws.ToString(a.CreationDate), aws.ToString(b.CreationDate)), cmp.Compare(aws.ToString(a.ImageId), aws.ToString(b.ImageId)))
	}), nil
}
