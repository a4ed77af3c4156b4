package states

import "testing"

// UseLaunchpad has PPAs looked up at another address for the rest of a test.
func UseLaunchpad(t *testing.T, url string) {
	usual := launchpadAPI
	launchpadAPI = url
	t.Cleanup(func() { launchpadAPI = usual })
}
