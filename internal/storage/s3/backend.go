// Package s3 is the storage backend for Amazon S3 and compatible servers. Importing
// it enables s3:// paths. It reads no configuration until one is used.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/arrowfit/arrowfit/internal/storage"
)

func init() { storage.RegisterS3(backend{}) }

type backend struct{}

func (backend) Scan(ctx context.Context, path string) (*storage.Listing, error) {
	l, err := parseLocation(ctx, path)
	if err != nil {
		return nil, err
	}
	if l.isDirectory() {
		return l.scanDirectoryOrGlob(ctx, l.key)
	}
	object, headErr := l.headObject(ctx)
	single := &storage.Listing{Objects: []storage.Object{object}}
	if headErr == nil && object.Size > 0 {
		return single, nil
	}
	if headErr != nil && !isClientError(headErr) {
		return nil, l.translateError(ctx, headErr)
	}
	// The key may be a prefix, with or without an empty object as its directory marker.
	listing, err := l.scanDirectoryOrGlob(ctx, l.key+"/")
	switch {
	case err == nil && len(listing.Objects) > 0:
		return listing, nil
	case headErr == nil && (err == nil || errors.Is(err, fs.ErrPermission)):
		return single, nil
	case err == nil && getStatus(headErr) == http.StatusForbidden && !strings.ContainsAny(l.key, storage.Wildcards):
		return nil, l.translateError(ctx, headErr)
	}
	return listing, err
}

func (l location) scanDirectoryOrGlob(ctx context.Context, directory string) (*storage.Listing, error) {
	listing, err := l.scanPrefix(ctx, directory, directory, storage.MatchAll())
	wildcardIndex := strings.IndexAny(l.key, storage.Wildcards)
	if wildcardIndex < 0 || err == nil && len(listing.Objects) > 0 {
		return listing, err
	}
	base, selection, err := storage.ParseGlob(l.path)
	if err != nil {
		return nil, err
	}
	return l.scanPrefix(ctx, l.key[:wildcardIndex], strings.TrimPrefix(base, l.formatPath("")), selection)
}

// scanPrefix lists the keys that start with prefix, and matches what follows base against selection.
func (l location) scanPrefix(ctx context.Context, prefix, base string, selection storage.Glob) (*storage.Listing, error) {
	listing := &storage.Listing{Base: l.formatPath(base), Selection: selection, Directories: []string{""}}
	directories := map[string]bool{"": true}
	listing.IsKnownAbsent = func(directory string) bool {
		return strings.HasPrefix(directory, l.formatPath(prefix)) && !directories[strings.TrimPrefix(directory, listing.Base)]
	}
	err := l.listObjects(ctx, &s3.ListObjectsV2Input{Prefix: &prefix}, base, func(object storage.Object) {
		directory, _ := path.Split(object.RelativePath)
		for !directories[directory] {
			directories[directory] = true
			if len(selection.Descend(directory)) > 0 {
				listing.Directories = append(listing.Directories, directory)
			}
			directory, _ = path.Split(strings.TrimSuffix(directory, "/"))
		}
		if selection.Descend(object.RelativePath).IsMatch() {
			listing.Objects = append(listing.Objects, object)
		}
	})
	return listing, err
}

func (backend) ListDirectory(ctx context.Context, directory string) ([]storage.Object, error) {
	l, err := parseLocation(ctx, directory)
	if err != nil {
		return nil, err
	}
	var objects []storage.Object
	input := &s3.ListObjectsV2Input{Prefix: &l.key, Delimiter: new("/")}
	err = l.listObjects(ctx, input, l.key, func(object storage.Object) { objects = append(objects, object) })
	return objects, err
}

// listObjects visits every page's objects, with paths relative to the key base.
func (l location) listObjects(ctx context.Context, input *s3.ListObjectsV2Input, base string, visit func(storage.Object)) error {
	input.Bucket = &l.bucket
	for {
		page, err := callInRegion(ctx, l, l.api.ListObjectsV2, input)
		if err != nil {
			return l.translateError(ctx, err)
		}
		for _, entry := range page.Contents {
			if key := aws.ToString(entry.Key); !isDirectoryMarker(entry) {
				visit(storage.Object{
					Path:         l.formatPath(key),
					Size:         aws.ToInt64(entry.Size),
					RelativePath: strings.TrimPrefix(key, base),
					Version:      normalizeETag(entry.ETag),
				})
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		if token := aws.ToString(page.NextContinuationToken); token == "" || token == aws.ToString(input.ContinuationToken) {
			return fmt.Errorf("%s: %s truncated the listing and gave no new continuation token", l.path, l.endpoint)
		}
		input.ContinuationToken = page.NextContinuationToken
	}
}

// isDirectoryMarker recognises the objects by which consoles and Hadoop represent directories.
func isDirectoryMarker(entry types.Object) bool {
	key := aws.ToString(entry.Key)
	return strings.HasSuffix(key, "/") || strings.HasSuffix(key, "_$folder$")
}

// normalizeETag removes the quotes, which some servers omit in listings.
func normalizeETag(eTag *string) string { return strings.Trim(aws.ToString(eTag), `"`) }

// headObject returns the SDK's error untranslated.
func (l location) headObject(ctx context.Context) (storage.Object, error) {
	head, err := callInRegion(ctx, l, l.api.HeadObject, &s3.HeadObjectInput{Bucket: &l.bucket, Key: &l.key})
	if err != nil {
		return storage.Object{}, err
	}
	return storage.Object{Path: l.path, Size: aws.ToInt64(head.ContentLength), Version: normalizeETag(head.ETag)}, nil
}

// checkObjectPath detects a missing bucket, invalid keys or a directory at l. It uses
// a listing, since an error response to HEAD has no body, and tolerates a policy
// that forbids listing.
func (l location) checkObjectPath(ctx context.Context) error {
	input := &s3.ListObjectsV2Input{Bucket: &l.bucket, Prefix: new(l.key + "/"), MaxKeys: new(int32(1))}
	page, err := callInRegion(ctx, l, l.api.ListObjectsV2, input)
	if err == nil && len(page.Contents) > 0 {
		return fmt.Errorf("%s: %w", l.path, storage.ErrIsDirectory)
	}
	if getErrorCode(err) == "AccessDenied" && l.credentialSource != "" {
		return nil
	}
	return l.translateError(ctx, err)
}

func (backend) Stat(ctx context.Context, path string) (storage.Object, error) {
	l, err := parseObjectLocation(ctx, path)
	if err != nil {
		return storage.Object{}, err
	}
	object, err := l.headObject(ctx)
	if isClientError(err) {
		if cause := l.checkObjectPath(ctx); cause != nil {
			return storage.Object{}, cause
		}
	}
	return object, l.translateError(ctx, err)
}

func (backend) Remove(ctx context.Context, path string) error {
	l, err := parseObjectLocation(ctx, path)
	if err != nil {
		return err
	}
	_, err = callInRegion(ctx, l, l.api.DeleteObject, &s3.DeleteObjectInput{Bucket: &l.bucket, Key: &l.key})
	err = l.translateError(ctx, err)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
