<Context>
  <JarScanner scanClassPath="false"/>
</Context>
