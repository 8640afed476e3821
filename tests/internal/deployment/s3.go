package deployment

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	_ "github.com/perdure-run/agents/connect/s3" // for the processes that are given Env
	"github.com/perdure-run/agents/tests/internal/rig"
)

const (
	bucket    = "archive"
	region    = "us-east-1"
	accessKey = "perdure"
	secretKey = "only-for-tests"
)

// startS3 does not wait for SeaweedFS.
func (d *Deployment) startS3() error {
	weed, err := lookPath("weed", "SeaweedFS, such as conda-forge's seaweedfs")
	if err != nil {
		return err
	}
	users := filepath.Join(d.dir, "users.json")
	const admin = `{"identities": [{"name": "perdure", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`
	if err := os.WriteFile(users, fmt.Appendf(nil, admin, accessKey, secretKey), 0o600); err != nil {
		return err
	}
	port := d.port()
	args := []string{
		"-logtostderr", "server", "-dir=" + d.dir, "-ip=" + loopback, "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=100MiB",
		"-s3", "-s3.config=" + users, "-s3.port=" + port, "-s3.port.iceberg=0",
		"-s3.localSocket=" + filepath.Join(d.dir, "s3.sock"), "-filer.localSocket=" + filepath.Join(d.dir, "filer.sock"),
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+d.port())
	}
	d.S3 = "http://" + address(port)
	d.Env = append(d.Env,
		"PERDURE_ARCHIVE=s3://"+bucket+"?prefix=perdure/&use_path_style=true&region="+region+"&endpoint="+d.S3,
		"AWS_ACCESS_KEY_ID="+accessKey, "AWS_SECRET_ACCESS_KEY="+secretKey,
		// The SDK is to look nowhere else for settings or credentials.
		"AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
	)
	return d.keep(rig.StartUntil(nil, nil, weed, args...))
}

func (d *Deployment) s3Client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &d.S3, Region: region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}, nil
		}),
	})
}

func (d *Deployment) createBucket() error {
	return await(func(ctx context.Context) error {
		_, err := d.s3Client().CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket)})
		return err
	})
}

// ArchiveSize counts the objects in the bucket, and their bytes.
func (d *Deployment) ArchiveSize(ctx context.Context) (objects, bytes int64, _ error) {
	for pages := s3.NewListObjectsV2Paginator(d.s3Client(), &s3.ListObjectsV2Input{Bucket: new(bucket)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, 0, err
		}
		for _, object := range page.Contents {
			objects, bytes = objects+1, bytes+aws.ToInt64(object.Size)
		}
	}
	return objects, bytes, nil
}
