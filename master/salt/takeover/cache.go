package takeover

import (
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/requests"
)

// maxCachedValues bounds the memory that one file of the cache can take.
const maxCachedValues = 4 << 20

// readCache adds the grains and the mine of Salt's cache to the accepted keys. Salt 3008 has a folder for each of the two,
// and earlier releases one for each minion.
func readCache(dir string, keys []*record.Key, log *slog.Logger) []minion {
	read := func(limit int, part string, path ...string) *value.Dict {
		file := filepath.Join(dir, filepath.Join(path...))
		cached, err := readCached(file, part, limit)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Error("a file of Salt's cache is skipped", "file", file, "cause", err)
		}
		return cached
	}
	minions := make([]minion, len(keys))
	var unknown []string
	for i, key := range keys {
		minions[i].key = key
		if key.State != record.Accepted {
			continue
		}
		grains := read(wire.MaxEvent, "", "grains", key.ID+".p")
		if grains == nil {
			grains = read(wire.MaxEvent, "grains", "minions", key.ID, "data.p")
		}
		if grains == nil {
			unknown = append(unknown, key.ID)
		}
		minions[i].grains = grains
		mine := read(wire.MaxReturn, "", "mine", key.ID+".p")
		if mine == nil {
			mine = read(wire.MaxReturn, "", "minions", key.ID, "mine.p")
		}
		minions[i].mine = requests.MineEntries(mine)
	}
	if len(unknown) > 0 {
		log.Warn("Salt's cache has no grains of some minions, so targets by grain or pillar may miss them until they run saltutil.refresh_pillar",
			"folder", dir, "count", len(unknown), "first", strings.Join(unknown[:min(len(unknown), 10)], ","))
	}
	return minions
}

// readCached returns the map in a file, or the one under a key of it if part is set.
func readCached(path, part string, limit int) (*value.Dict, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	cached, err := pack.DecodeMap(data, maxCachedValues)
	if err != nil {
		return nil, err
	}
	if part != "" {
		cached = cached.Dict(part)
	}
	if cached == nil {
		return nil, nil
	}
	if err := wire.CheckValue("its content", cached, limit); err != nil {
		return nil, err
	}
	return cached, nil
}
