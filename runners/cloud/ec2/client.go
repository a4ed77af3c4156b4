// Package ec2 is the cloud driver for Amazon EC2.
package ec2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Name is what providers call this driver.
const Name = "ec2"

const (
	// instanceRole as id or key stands for the role of the instance that the master runs on.
	instanceRole    = "use-instance-role-credentials"
	defaultLocation = "us-east-1"
)

// Account holds the options that only a provider can set.
type Account struct {
	ID        string        `arg:"id" doc:"The access key's id, or use-instance-role-credentials. Without id and key, the SDK's chain is used."`
	Key       string        `arg:"key" doc:"The secret access key."`
	Role      string        `arg:"role_arn" doc:"A role to assume with those credentials."`
	Endpoint  string        `arg:"endpoint" doc:"The host or URL of EC2's API, if it is not the region's."`
	Owner     fn.Names      `arg:"owner" doc:"Whose images are listed, and found by name. The default is self and amazon."`
	Timeout   time.Duration `arg:"api_timeout" default:"60" doc:"How long one request may take."`
	RetryWait time.Duration `arg:"api_retry_wait" default:"1" doc:"The first pause after a failed request."`
	Rest      *value.Dict   `arg:"**" doc:"Defaults for the machines of the provider."`
	_         fn.Lacks      `arg:"service_url,ec2_api_version"`
}

// operation is a method of the SDK's client.
type operation[In, Out any] func(context.Context, *In, ...func(*sdk.Options)) (*Out, error)

// Driver is one account in one region. It holds the client's methods and not the client: once that type can be reached
// from an interface, the linker keeps every one of EC2's operations.
type Driver struct {
	runInstances        operation[sdk.RunInstancesInput, sdk.RunInstancesOutput]
	describeInstances   operation[sdk.DescribeInstancesInput, sdk.DescribeInstancesOutput]
	terminateInstances  operation[sdk.TerminateInstancesInput, sdk.TerminateInstancesOutput]
	startInstances      operation[sdk.StartInstancesInput, sdk.StartInstancesOutput]
	stopInstances       operation[sdk.StopInstancesInput, sdk.StopInstancesOutput]
	rebootInstances     operation[sdk.RebootInstancesInput, sdk.RebootInstancesOutput]
	cancelSpotRequests  operation[sdk.CancelSpotInstanceRequestsInput, sdk.CancelSpotInstanceRequestsOutput]
	describeImages      operation[sdk.DescribeImagesInput, sdk.DescribeImagesOutput]
	describeTypes       operation[sdk.DescribeInstanceTypesInput, sdk.DescribeInstanceTypesOutput]
	describeRegions     operation[sdk.DescribeRegionsInput, sdk.DescribeRegionsOutput]
	describeSubnets     operation[sdk.DescribeSubnetsInput, sdk.DescribeSubnetsOutput]
	describeGroups      operation[sdk.DescribeSecurityGroupsInput, sdk.DescribeSecurityGroupsOutput]
	describeVolumes     operation[sdk.DescribeVolumesInput, sdk.DescribeVolumesOutput]
	attachVolume        operation[sdk.AttachVolumeInput, sdk.AttachVolumeOutput]
	createTags          operation[sdk.CreateTagsInput, sdk.CreateTagsOutput]
	modifyInterface     operation[sdk.ModifyNetworkInterfaceAttributeInput, sdk.ModifyNetworkInterfaceAttributeOutput]
	describeAddresses   operation[sdk.DescribeAddressesInput, sdk.DescribeAddressesOutput]
	allocateAddress     operation[sdk.AllocateAddressInput, sdk.AllocateAddressOutput]
	associateAddress    operation[sdk.AssociateAddressInput, sdk.AssociateAddressOutput]
	disassociateAddress operation[sdk.DisassociateAddressInput, sdk.DisassociateAddressOutput]
	releaseAddress      operation[sdk.ReleaseAddressInput, sdk.ReleaseAddressOutput]

	owners    []string
	retryWait time.Duration
}

// Location returns the region that a provider's or a machine's options name.
func Location(options *value.Dict) string {
	if options.Get("location") == nil {
		return defaultLocation
	}
	return options.Str("location")
}

// Open returns the driver of a provider. It sends nothing.
func Open(provider *value.Dict) (*Driver, error) {
	a, err := fn.Bind[Account](fn.Args{Keywords: provider})
	if err != nil {
		return nil, err
	}
	endpoint, err := a.endpointURL()
	if err != nil {
		return nil, err
	}
	a.RetryWait = max(a.RetryWait, time.Millisecond)
	cfg, err := a.load(Location(provider))
	if err != nil {
		return nil, err
	}
	if len(a.Owner) == 0 {
		a.Owner = []string{"self", "amazon"}
	}
	c := sdk.NewFromConfig(cfg, func(o *sdk.Options) { o.BaseEndpoint = cmp.Or(endpoint, o.BaseEndpoint) })
	return &Driver{
		runInstances: c.RunInstances, describeInstances: c.DescribeInstances, terminateInstances: c.TerminateInstances,
		startInstances: c.StartInstances, stopInstances: c.StopInstances, rebootInstances: c.RebootInstances,
		cancelSpotRequests: c.CancelSpotInstanceRequests, describeImages: c.DescribeImages, describeTypes: c.DescribeInstanceTypes,
		describeRegions: c.DescribeRegions, describeVolumes: c.DescribeVolumes, attachVolume: c.AttachVolume, createTags: c.CreateTags,
		modifyInterface: c.ModifyNetworkInterfaceAttribute, describeAddresses: c.DescribeAddresses, allocateAddress: c.AllocateAddress,
		associateAddress: c.AssociateAddress, disassociateAddress: c.DisassociateAddress, releaseAddress: c.ReleaseAddress,
		describeSubnets: c.DescribeSubnets, describeGroups: c.DescribeSecurityGroups, owners: a.Owner, retryWait: a.RetryWait,
	}, nil
}

// endpointURL returns nil for the region's own endpoint.
func (a Account) endpointURL() (*string, error) {
	if a.Endpoint == "" {
		return nil, nil
	}
	text := a.Endpoint
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		ip, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address, which is no loopback
		if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
			return &text, nil
		}
	}
	return nil, errors.New("endpoint must be a host, an https URL, or an http one on this machine")
}

// load returns the SDK's configuration. Credentials are fetched when a request first needs them.
func (a Account) load(region string) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(region), config.WithLogger(logging.Nop{}), config.WithAppID("natron"),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(a.Timeout)),
		config.WithRetryer(func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.Backoff, o.RateLimiter = tries, backoff(a.RetryWait), ratelimit.None
			})
		}),
	}
	ownRole := a.ID == instanceRole || a.Key == instanceRole
	switch {
	case ownRole:
	case (a.ID == "") != (a.Key == ""):
		return aws.Config{}, errors.New("set both id and key, or neither")
	case a.ID != "":
		static := credentials.NewStaticCredentialsProvider(strings.TrimSpace(a.ID), strings.TrimSpace(a.Key), "")
		options = append(options, config.WithCredentialsProvider(static))
	}
	cfg, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return cfg, fmt.Errorf("the AWS configuration: %w", err)
	}
	if ownRole {
		// The metadata client keeps its own short timeouts, so that a master outside EC2 fails soon.
		metadata := imds.NewFromConfig(cfg, func(o *imds.Options) { o.Retryer, o.HTTPClient = nil, nil })
		cfg.Credentials = aws.NewCredentialsCache(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = metadata }))
	}
	if a.Role != "" {
		name := func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "natron" }
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), a.Role, name))
	}
	return cfg, nil
}

// code returns EC2's name for a failure, or "" if it gave none.
func code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

func hasCode(err error, codes ...string) bool { return slices.Contains(codes, code(err)) }

// all collects every page of a list. A page may be empty although more follow.
func all[T any](page func(token *string) (items []T, next *string, err error)) (found []T, _ error) {
	for token := (*string)(nil); ; {
		items, next, err := page(token)
		if err != nil {
			return nil, err
		}
		found = append(found, items...)
		if aws.ToString(next) == "" {
			return found, nil
		} else if *next == aws.ToString(token) {
			return nil, errors.New("EC2 returned the same page twice")
		}
		token = next
	}
}
