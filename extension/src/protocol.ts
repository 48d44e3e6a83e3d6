// The wire types and the preview model, which the extension shares with the host plugin.
export * from '../../host-plugin/src/protocol/index.ts'
