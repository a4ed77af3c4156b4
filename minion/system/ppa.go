package system

import (
	"fmt"
	"regexp"
	"strings"
)

// PPA is a personal package archive on Launchpad.
type PPA struct{ Owner, Name string }

// ParsePPA reads "owner/name", with or without "ppa:" before it. An owner alone means the archive "ppa".
func ParsePPA(text string) (PPA, error) {
	parts := regexp.MustCompile(`^(?:ppa:)?~?([a-z0-9][a-z0-9+.-]*)(?:(?:/ubuntu)?/([a-z0-9][a-z0-9+.-]*))?$`).FindStringSubmatch(text)
	if parts == nil {
		return PPA{}, fmt.Errorf("%q is not a PPA such as deadsnakes/ppa", text)
	}
	if parts[2] == "" {
		parts[2] = "ppa"
	}
	return PPA{Owner: parts[1], Name: parts[2]}, nil
}

const ppaServer = "https://ppa.launchpadcontent.net/"

// Source returns the archive's source for a release of Ubuntu.
func (p PPA) Source(dist string) AptSource {
	return AptSource{Type: "deb", URI: ppaServer + p.Owner + "/" + p.Name + "/ubuntu", Dist: dist, Comps: []string{"main"}, Options: map[string]string{}}
}

// FileName returns the beginning of the names of the archive's files, as add-apt-repository has them.
func (p PPA) FileName() string {
	return strings.NewReplacer(".", "_", "+", "_").Replace(p.Owner + "-ubuntu-" + p.Name)
}

// KeyPath returns the request to Launchpad's API whose answer is the archive's key, as a string of JSON.
func (p PPA) KeyPath() string {
	return "/devel/~" + p.Owner + "/+archive/ubuntu/" + p.Name + "?ws.op=getSigningKeyData"
}

// sameURI reports whether two URIs name one repository. A PPA has had several addresses.
func sameURI(a, b string) bool { return usualURI(a) == usualURI(b) }

func usualURI(uri string) string {
	uri = strings.TrimRight(uri, "/")
	for _, server := range []string{"http://ppa.launchpad.net/", "http://ppa.launchpadcontent.net/"} {
		if path, found := strings.CutPrefix(uri, server); found {
			return ppaServer + path
		}
	}
	return uri
}
