package control

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"loop/dispatch/markdown"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

const (
	// maxImages is how many one answer names.
	maxImages = 20
	// imageTimeout keeps one slow image from using up imagesTimeout, which is for them all.
	imageTimeout  = 10 * time.Second
	imagesTimeout = 30 * time.Second
	// maxImageWords cuts an address or an error, so that the list of images has a bound too.
	maxImageWords = 130
)

// imageExtensions are the kinds that agents can look at, by what their bytes say they are.
var imageExtensions = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}

// authorizedText is a body or a remark by an authorized person.
type authorizedText struct {
	about spec.Object
	body  string
}

// saveImages saves what is attached to the texts, and counts those over the limit. An image that fails does not fail the command.
func (c *call) saveImages(ctx context.Context, texts []authorizedText) (images []api.Image, omitted int) {
	ctx, cancel := context.WithTimeout(ctx, imagesTimeout)
	defer cancel()
	attachments, _ := c.opts.GitHub.Attachments(c.opts.Config.WebURL()) // loading has checked that address
	var folder *os.Root
	var item *spec.Item // the calling agent's, or for a person, the one that is shown
	openFolder := sync.OnceValue(func() (err error) {
		if item, err = c.workItem(ctx, cmp.Or(c.agent, c.item)); err != nil {
			return err
		} else if item.Session.Dir == "" {
			return fmt.Errorf("%s has no folder to save it in", item.Ref)
		} else if item.Settings.Host == "" { // a path that another host reported must not be opened on this machine
			folder, err = imageFolder(item.Session.Dir)
		}
		return err
	})
	seen := map[string]bool{}
	for _, text := range texts {
		text.about.On = c.global.RemoteRef(text.about.On)
		rendered := sync.OnceValue(func() []string {
			addresses, _ := attachments.Rendered(ctx, text.about) // without them, the address in the text is tried
			return addresses
		})
		for _, source := range markdown.Images(text.body) {
			if seen[source] || !attachments.Has(source) {
				continue
			}
			seen[source] = true
			if len(images) == maxImages {
				omitted++
				continue
			}
			image := api.Image{Source: cut(source, maxImageWords)}
			err := openFolder()
			if err == nil && folder != nil {
				image.File, err = saveImage(ctx, folder, attachments, source, rendered)
			} else if err == nil {
				image.File, err = c.sendImage(ctx, item, attachments, source, rendered)
			}
			if err != nil {
				image.File, image.Missing = "", cut(spec.PrintableLine(err.Error()), maxImageWords)
			}
			images = append(images, image)
		}
	}
	if folder != nil {
		folder.Close()
	}
	return images, omitted
}

// imageFolder opens the place for images in a workspace.
func imageFolder(workspace string) (*os.Root, error) {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	images := filepath.Join(spec.NotesDir, "images")
	for _, dir := range []string{spec.NotesDir, images} {
		if err := root.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		// A repository can commit a link under either name, and point it into .git.
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is a link or a file, and has to be a folder", dir)
		}
	}
	folder, err := root.OpenRoot(images)
	if err != nil {
		return nil, err
	}
	// Nothing else has git ignore it in workspace.mode dir, or in a worktree from an earlier release.
	if err := renameio.WriteFile(".gitignore", []byte("*\n"), 0o600, renameio.WithRoot(folder)); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// saveImage returns the image's file. An attachment never changes, so it is fetched once.
func saveImage(ctx context.Context, folder *os.Root, from github.Attachments, source string, rendered func() []string) (string, error) {
	name := imageName(source)
	for _, extension := range imageExtensions {
		if info, err := folder.Lstat(name + extension); err == nil && info.Mode().IsRegular() {
			return filepath.Join(folder.Name(), name+extension), nil
		}
	}
	name, data, err := fetchImage(ctx, from, source, rendered())
	if err != nil {
		return "", err
	}
	// A rename leaves no half file, and replaces a link of that name instead of following it.
	return filepath.Join(folder.Name(), name), renameio.WriteFile(name, data, 0o600, renameio.WithRoot(folder))
}

// sendImage is saveImage for an item that runs on another host.
func (c *call) sendImage(ctx context.Context, item *spec.Item, from github.Attachments, source string, rendered func() []string) (string, error) {
	if c.opts.PutImage == nil {
		return "", fmt.Errorf("only the daemon reaches the host %s", item.Settings.Host)
	}
	name, data, err := fetchImage(ctx, from, source, rendered())
	if err != nil {
		return "", err
	}
	return c.opts.PutImage(ctx, item.Ref, item.Session.Dir, name, data)
}

func imageName(source string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(source))) }

// fetchImage returns the image, and a name for its file.
func fetchImage(ctx context.Context, from github.Attachments, source string, addresses []string) (name string, data []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	if data, err = from.Fetch(ctx, source, addresses); err != nil {
		return "", nil, err
	}
	extension, ok := imageExtensions[http.DetectContentType(data)]
	if !ok {
		return "", nil, errors.New("it is not a PNG, JPEG, GIF or WebP image")
	}
	return imageName(source) + extension, data, nil
}
