export { serverUrl } from '../adapters/websocket/addresses.js';
