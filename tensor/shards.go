package tensor

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// readShards reads a checkpoint that is split over files, by the index that Hugging Face's libraries write beside them.
func readShards(path string, index []byte, readFile func(string) ([]byte, error)) ([]Member, error) {
	var parsed struct {
		Shards map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(index, &parsed); err != nil {
		return nil, fmt.Errorf("index of shards: %w", err)
	}
	missing := maps.Clone(parsed.Shards)
	var members []Member
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(parsed.Shards))) {
		if !filepath.IsLocal(shard) {
			return nil, fmt.Errorf("expected a shard within the index's folder, found %q", shard)
		}
		data, err := readFile(filepath.Join(filepath.Dir(path), shard))
		if err != nil {
			return nil, err
		}
		found, err := Decode(data)
		if err != nil {
			return nil, fmt.Errorf("shard %q: %w", shard, err)
		}
		for _, m := range found {
			if missing[m.Name] == shard {
				members = append(members, m)
				delete(missing, m.Name)
			}
		}
	}
	if len(missing) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(missing)))
		return nil, fmt.Errorf("the index puts %q in shard %q, which does not hold it", name, missing[name])
	}
	return members, nil
}
