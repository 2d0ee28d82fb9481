package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/healthgate/healthgate/internal/report"
)

// mostSpoolBytes is within the size of the chart's volume, even while one file replaces another.
const mostSpoolBytes = 8 << 20

// spool is a file that outlasts a restart of the container. A leader exits when the API server is away, which is just
// when it cannot write its last decisions. If the name is empty, there is no such file.
type spool string

func (s spool) load() (batches []report.Batch, _ error) {
	if s == "" {
		return nil, nil
	}
	encoded, err := os.ReadFile(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(encoded, &batches); err != nil {
		return nil, err
	}
	return batches, nil
}

func (s spool) save(batches []report.Batch) error {
	if s == "" {
		return errors.New("--report-spool is not set")
	}
	encoded, err := json.Marshal(batches)
	if err != nil {
		return err
	}
	if len(encoded) > mostSpoolBytes {
		return fmt.Errorf("they take more than %d MiB", mostSpoolBytes>>20)
	}
	next := string(s) + ".new"
	if err := os.WriteFile(next, encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(next, string(s))
}

// remove ignores a failure, since the record knows the batches that it has, and does not count them again.
func (s spool) remove() {
	if s != "" {
		_ = os.Remove(string(s))
	}
}
