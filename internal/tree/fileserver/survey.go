package fileserver

import "github.com/natronhq/natron/internal/config"

// Reaches reports whether a path on this machine ends inside the roots, once its links are followed.
func (r Roots) Reaches(env, path string) bool {
	_, _, ok := r.locate(env, path)
	return ok
}

// Ignored returns what tells whether the configuration keeps a path of file_roots from being served. A path on
// which a regular expression runs out of time is not called ignored, so that it is still checked.
func Ignored(cfg *config.Common) (func(path string) bool, error) {
	options, err := config.Section[Options](cfg.Files)
	if err != nil {
		return nil, err
	}
	f, err := newFiltered(cfg, options)
	return func(path string) bool {
		hidden, _ := f.hides(path)
		return hidden
	}, err
}
