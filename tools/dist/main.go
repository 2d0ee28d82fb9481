// Command dist builds the files of a release in a folder that has its packaged chart: the archives, the container image,
// the chart as an OCI artifact, an SBOM, a krew manifest, and the checksums of them all. The same source gives the same
// bytes.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var (
	root      = flag.String("root", "..", "The checkout")
	out       = flag.String("out", "", "The folder to write to")
	version   = flag.String("version", "", "The version, such as v1.2.3")
	platforms = flag.String("platforms", "", "OS/ARCH pairs, with blanks between them")
	downloads = flag.String("download-url", "", "The URL of the folder in which the archives will be published")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	if *out == "" || *version == "" || strings.TrimSpace(*platforms) == "" {
		return errors.New("-out, -version and -platforms are required")
	}
	base, err := parseDownloadURL(*downloads)
	if err != nil {
		return err
	}
	chart, err := chartArchive(filepath.Join(*out, "healthgate-"+strings.TrimPrefix(*version, "v")+".tgz"))
	if err != nil {
		return fmt.Errorf("making an OCI artifact of the chart: %w", err)
	}
	if err := write(fmt.Sprintf("healthgate_%s_chart_oci.tar", *version), chart); err != nil {
		return err
	}
	var builds, linux []build
	var programs []program
	for platform := range strings.FieldsSeq(*platforms) {
		goos, arch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("the platform %q is not of the form OS/ARCH", platform)
		}
		fmt.Println("Building for", platform)
		b, err := compile(goos, arch)
		if err != nil {
			return fmt.Errorf("building for %s: %w", platform, err)
		}
		if err := write(b.archiveName(*version), b.archive); err != nil {
			return err
		}
		builds, programs = append(builds, b), append(programs, b.programs...)
		if goos == "linux" {
			linux = append(linux, b)
		}
	}
	if len(linux) > 0 {
		image, err := imageArchive(linux)
		if err != nil {
			return fmt.Errorf("building the image: %w", err)
		}
		if err := write(fmt.Sprintf("healthgate_%s_oci.tar", *version), image); err != nil {
			return err
		}
	}
	bill, err := sbom(programs)
	if err != nil {
		return fmt.Errorf("writing the SBOM: %w", err)
	}
	if err := write(fmt.Sprintf("healthgate_%s_sbom.cdx.json", *version), bill); err != nil {
		return err
	}
	manifest, err := krewManifest(*version, base, builds)
	if err != nil {
		return fmt.Errorf("writing the krew manifest: %w", err)
	}
	if err := write(fmt.Sprintf("healthgate_%s_krew.yaml", *version), manifest); err != nil {
		return err
	}
	return writeChecksums()
}

// build is both programs for one platform.
type build struct {
	goos, arch string
	// layer is a gzipped tar of the programs. archive also has the completion script, which the image could not run.
	layer, archive []byte
	programs       []program
}

func (b build) archiveName(version string) string {
	return fmt.Sprintf("healthgate_%s_%s_%s.tar.gz", version, b.goos, b.arch)
}

func compile(goos, arch string) (build, error) {
	dir, err := os.MkdirTemp("", "healthgate-dist-")
	if err != nil {
		return build{}, err
	}
	defer os.RemoveAll(dir)
	//nolint:gosec // The arguments are the caller's own.
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X github.com/healthgate/healthgate/internal/version.release="+*version, "-o", dir, "./cmd/...")
	cmd.Dir, cmd.Stderr, cmd.Env = *root, os.Stderr, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+arch)
	if err := cmd.Run(); err != nil {
		return build{}, err
	}
	programs, programsErr := readPrograms(dir, goos+"_"+arch)
	layer, layerErr := packPrograms(dir)
	// It is a file, because krew refuses an archive with a link.
	script, err := os.ReadFile(filepath.Join(*root, "cmd", "kubectl-healthgate", completionScript))
	writeErr := os.WriteFile(filepath.Join(dir, completionScript), script, 0o600) //nolint:gosec // The folder is our own.
	if err := errors.Join(programsErr, layerErr, err, writeErr); err != nil {
		return build{}, err
	}
	archive, err := packPrograms(dir)
	return build{goos, arch, layer, archive, programs}, err
}

func packPrograms(dir string) ([]byte, error) {
	plain, err := tarOf(dir, 0o755)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	_, err = compressor.Write(plain)
	err = errors.Join(err, compressor.Close())
	return archive.Bytes(), err
}

// tarOf leaves out owners and times, so that the same files give the same bytes.
func tarOf(dir string, mode int64) ([]byte, error) {
	var archive bytes.Buffer
	files, writer := os.DirFS(dir), tar.NewWriter(&archive)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err := errors.Join(err, writer.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})); err != nil {
			return err
		}
		_, err = writer.Write(content)
		return err
	})
	err = errors.Join(err, writer.Close())
	return archive.Bytes(), err
}

func write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(*out, name), content, 0o644) //nolint:gosec // A release is for all to read.
}

// writeChecksums uses the format of sha256sum.
func writeChecksums() error {
	files := os.DirFS(*out)
	names, err := fs.Glob(files, "healthgate*")
	var sums []byte
	for _, name := range names {
		content, readErr := fs.ReadFile(files, name)
		sums, err = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name), errors.Join(err, readErr)
	}
	return errors.Join(err, write("SHA256SUMS", sums))
}
