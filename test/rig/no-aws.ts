/** Keeps the AWS SDK on this machine: it has dummy keys, asks no metadata service, and talks to loopback only. */
export const NO_AWS = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: 'dummy-access-key',
  AWS_SECRET_ACCESS_KEY: 'dummy-secret-key',
  // Nothing can listen on port 0. A test that wants a store names its own server.
  AWS_ENDPOINT_URL: 'http://127.0.0.1:0',
};
