// The extension's only way into the host plugin's source.
export * from '../../host-plugin/src/protocol/index.ts'
