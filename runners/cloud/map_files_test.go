package cloud_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestIncludeInMaps(t *testing.T) {
	s := running(t)
	for _, dir := range []string{"maps", "srv"} {
		s.write(dir+"/main.map", "include: [parts/*.map, none/*, common.map]\nocean: [front: {requires: [db1]}]")
		s.write(dir+"/parts/db.map", "include: ['*.map', ../common.map]\nocean: [db{{ 1 }}]")
		s.write(dir+"/common.map", "rack: [base]")
		s.write(dir+"/loop.map", "include: parts/../back.map")
		s.write(dir+"/back.map", "include: loop.map")
		s.write(dir+"/missing.map", "ocean: [a]\ninclude: absent.map")
		s.write(dir+"/twice.map", "include: common.map\nocean: [base]")
	}
	must(t, os.Symlink("../common.map", filepath.Join(s.dir, "maps/parts/link.map")))
	for _, dir := range []string{"$DIR/maps/", "salt://"} {
		s.ok("salt-cloud", "--test", "-m", dir+"main.map").has(`"front": {"options"`, `"db1": {"options"`, `"base": {"options"`)
		s.fails("salt-cloud", "-y", "-m", dir+"loop.map").has("maps include each other")
		s.fails("salt-cloud", "-y", "-m", dir+"missing.map").has("missing.map:2: include: ", "absent.map")
		s.fails("salt-cloud", "-y", "-m", dir+"twice.map").has("base is named twice, first in ", "common.map")
	}
	s.ok("salt-run", "cloud.map_run", "map_data={include: [maps/parts/db.map]}", "test=True").has(`"db1"`, `"base"`)
	s.wantDroplets(0)
}
