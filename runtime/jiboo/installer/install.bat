@echo off
rem Double-click this, or run: install.bat [FOLDER]
setlocal
set "PYTHON=py -@PYTHON@"
%PYTHON% -c "pass" >nul 2>nul || set "PYTHON=python"
%PYTHON% -c "pass" >nul 2>nul || goto absent
%PYTHON% -I "%~dp0install.py" %*
set "STATUS=%ERRORLEVEL%"
if "%~1"=="" pause
exit /b %STATUS%

:absent
echo Python @PYTHON@ is not installed. See README.txt.
if "%~1"=="" pause
exit /b 1
