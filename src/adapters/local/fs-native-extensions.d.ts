/** The part of the package that Berth uses. It has no types of its own. */
declare module 'fs-native-extensions' {
  const extensions: {
    tryLock(fd: number, offset: number, length: number): boolean;
    listAttrs(fd: number): Promise<string[]>;
    getAttr(fd: number, name: string): Promise<Buffer>;
    setAttr(fd: number, name: string, value: Buffer): Promise<void>;
  };

  export default extensions;
}
